package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ocxproxy/ocx-proxy/internal/fakebackend"
)

const usualAccounts = 3

func turnWorkload() workload {
	return workload{name: "turn", size: 200 * kb, load: fakebackend.Load{Deltas: 200}, atOnce: 16}
}

func smallWorkload() workload {
	return workload{name: "small", size: 2 * kb, load: fakebackend.Load{Deltas: 5}, atOnce: 32, target: 3}
}

func bigWorkload() workload {
	return workload{name: "big", size: 4 * mb, load: fakebackend.Load{Deltas: 50}, atOnce: 4, target: 1.25}
}

func workloads() []workload {
	like := func(name string, change func(*workload)) workload {
		w := turnWorkload()
		w.name = name
		change(&w)
		return w
	}
	return []workload{
		like("turn", func(w *workload) { w.target = 2 }),
		like("paced", func(w *workload) { w.load.Pace, w.atOnce, w.target = 5*time.Millisecond, 48, 2 }),
		bigWorkload(),
		smallWorkload(),
		like("zstd", func(w *workload) { w.zstd = true }),
		like("websocket", func(w *workload) { w.socket, w.size = true, 2*kb }),
		like("tls", func(w *workload) { w.tls = true }),
		like("combo", func(w *workload) {
			w.model = "combo/daily"
			w.settings = "combos: {daily: {targets: [{provider: openai, model: " + fakebackend.ClassicModel + "}], default_effort: low, default_effort_mode: force}}"
		}),
		like("alone", func(w *workload) { w.atOnce = 1 }),
	}
}

func speed(args []string, out io.Writer) error {
	var m method
	flags := flag.NewFlagSet("speed", flag.ExitOnError)
	m.flags(flags)
	only := flags.String("only", "", "the workloads to run, with commas between them")
	chartFile := flags.String("chart", "", "draw the ratios into this SVG `file`")
	_ = flags.Parse(args) // it exits on an error
	chosen := slices.DeleteFunc(workloads(), func(w workload) bool { return *only != "" && !slices.Contains(strings.Split(*only, ","), w.name) })
	if len(chosen) == 0 || m.rounds < 1 {
		return fmt.Errorf("nothing to measure in %d rounds of %q; without flags all workloads run", m.rounds, *only)
	}
	code, err := sourceCode()
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "| Workload | nginx, µs CPU a turn | ocx-proxy, µs CPU a turn | Ratio | Target | Turns a second: no proxy, nginx, ocx-proxy | First output, ms: no proxy, nginx, ocx-proxy |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|---|")
	var bars []bar
	err = withRig(func(r *rig) error {
		for _, w := range chosen {
			direct, nginx, ours, err := r.race(w, code, m)
			if err != nil {
				return err
			}
			ratio := ours.cpu.over(nginx.cpu)
			bars = append(bars, bar{name: w.name, ratio: ratio, target: w.target})
			fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %.0f, %.0f, %.0f | %.2f, %.2f, %.2f |\n",
				w.name, nginx.cpu.text(0), ours.cpu.text(0), ratio.text(2), verdict(ratio.median(), w.target, ""),
				direct.rate.median(), nginx.rate.median(), ours.rate.median(),
				direct.delay.median()/1000, nginx.delay.median()/1000, ours.delay.median()/1000)
		}
		return nil
	})
	if err != nil || *chartFile == "" {
		return err
	}
	return os.WriteFile(*chartFile, chart(bars), 0o644)
}

// race sends one workload straight to the backend, through nginx and through the proxy.
func (r *rig) race(w workload, code string, m method) (direct, nginx, ours *contender, err error) {
	r.reset(w.tls, w.load)
	c, err := newClient(w, code, r.backend.CAPEM())
	if err != nil {
		return nil, nil, nil, err
	}
	defer c.http.CloseIdleConnections()
	direct, nginx, ours = &contender{relay: r.direct(), client: c}, &contender{client: c}, &contender{client: c}
	if nginx.relay, err = r.nginx(); err != nil {
		return nil, nil, nil, err
	}
	if ours.relay, err = r.proxy(usualAccounts, w.settings); err != nil {
		return nil, nil, nil, err
	}
	return direct, nginx, ours, m.compare(direct, nginx, ours)
}
