package cli

import (
	"context"
	"strings"
	"time"
)

const (
	watchEvery = 2 * time.Second

	enterScreen = "\x1b[?1049h\x1b[?25l" // the alternate screen, with no cursor
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	toTop       = "\x1b[H"
	clearRight  = "\x1b[K"
	clearBelow  = "\x1b[J"
)

// watch repeats a report until ctx ends: in place on a terminal, and otherwise one
// after the other. A report that fails is shown as such, since the next may not.
func (e *env) watch(ctx context.Context, report func(context.Context, *printer) error) error {
	inPlace := e.out.terminal && !e.json
	if inPlace {
		e.out.write(enterScreen)
		defer e.out.write(leaveScreen)
	}
	for e.out.failed == nil {
		var text strings.Builder
		columns, rows := e.out.size()
		frame := &printer{w: &text, colour: e.out.colour, columns: columns, oneLine: true}
		err := report(ctx, frame)
		switch {
		case ctx.Err() != nil:
		case inPlace:
			if err != nil {
				frame.paragraph(red("Error:"), err.Error())
			}
			e.out.write(toTop + fitScreen(markup(text.String()), columns, rows) + clearBelow)
		case err != nil:
			e.err.paragraph(red("Error:"), err.Error())
		case e.json:
			e.out.write(text.String())
		default:
			e.out.write(text.String() + "\n")
		}
		if !e.pause(ctx, watchEvery) {
			break
		}
	}
	return nil
}

// pause waits, and reports whether the command should go on.
func (e *env) pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-e.clock.After(d):
		return true
	}
}

// fitScreen keeps the top of a frame, so that drawing it does not scroll.
func fitScreen(frame markup, columns, rows int) string {
	var screen strings.Builder
	for line := range strings.Lines(string(frame)) {
		line = strings.TrimSuffix(line, "\n")
		if columns > 0 {
			if rows -= 1 + max(markup(line).width()-1, 0)/columns; rows < 1 {
				return screen.String() + "…"
			}
		}
		screen.WriteString(clearRight + line + "\n")
	}
	return screen.String()
}
