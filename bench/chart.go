package main

import (
	"fmt"
	"math"
	"slices"
)

// A bar is one workload's CPU, in times nginx's.
type bar struct {
	name   string
	ratio  series
	target float64
}

// chart draws bars with their ranges and targets, as SVG.
func chart(bars []bar) []byte {
	const left, width, top, row = 90.0, 540.0, 52, 28
	most := 1.0
	for _, b := range bars {
		most = max(most, math.Ceil(slices.Max(b.ratio)), b.target)
	}
	x := func(ratio float64) float64 { return left + width*ratio/most }
	bottom := top + row*len(bars)

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 %d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="20" font-weight="bold">CPU for each turn, in times nginx's</text>
<text x="12" y="38" fill="#59636e">Bars are medians, lines the range of the rounds, and orange marks the targets. Shorter is better.</text>
`, bottom+28)
	for tick := 0.0; tick <= most; tick++ {
		svg = fmt.Appendf(svg, `<path d="M%.1f %dV%d" stroke="#d1d9e0"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle" fill="#59636e">%g×</text>`+"\n",
			x(tick), top, bottom, bottom+18, tick)
	}
	for i, b := range bars {
		y := top + row*i + row/2
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text><rect x="%.0f" y="%d" width="%.1f" height="16" fill="#54aeff"/>`,
			left-8, y+4, b.name, left, y-8, x(b.ratio.median())-left)
		svg = fmt.Appendf(svg, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/><text x="690" y="%d" text-anchor="end">%.2f×</text>`,
			x(slices.Min(b.ratio)), y, x(slices.Max(b.ratio)), y+4, b.ratio.median())
		if b.target > 0 {
			svg = fmt.Appendf(svg, `<path d="M%.1f %dv22" stroke="#e16f24" stroke-width="3"/>`, x(b.target), y-11)
		}
		svg = append(svg, '\n')
	}
	return append(svg, "</svg>\n"...)
}
