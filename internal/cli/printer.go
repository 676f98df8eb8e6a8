package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A printer writes markup to one stream, in colour if that is welcome.
type printer struct {
	w        io.Writer
	terminal bool // it understands escapes
	colour   bool
	columns  int   // where paragraphs wrap; 0 is nowhere
	oneLine  bool  // each JSON value takes one line, as befits a stream
	failed   error // of the first write that did
}

func newPrinter(file *os.File) *printer {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	p := &printer{w: file, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
	p.columns, _ = p.size()
	return p
}

// size is that of the terminal, or zero.
func (p *printer) size() (columns, rows int) {
	if file, ok := p.w.(*os.File); ok && p.terminal {
		columns, rows, _ = term.GetSize(int(file.Fd()))
	}
	return columns, rows
}

func (p *printer) write(text string) {
	if _, err := io.WriteString(p.w, text); p.failed == nil {
		p.failed = err
	}
}

// print writes as markupf formats.
func (p *printer) print(format string, args ...any) {
	if text := markupf(format, args...); p.colour {
		p.write(string(text))
	} else {
		p.write(text.plain())
	}
}

func (p *printer) line(format string, args ...any) { p.print(format+"\n", args...) }

// done tells of something that went well.
func (p *printer) done(format string, args ...any) {
	p.line("%s %s", green("✓"), markupf(format, args...))
}

// warn tells of something that the user should see to.
func (p *printer) warn(format string, args ...any) {
	p.line("%s %s", yellow("!"), markupf(format, args...))
}

// progress shows a line that the next one replaces, on a terminal only.
func (p *printer) progress(text markup) {
	if p.terminal {
		p.write("\r" + clearRight)
		p.print("%s", text)
	}
}

// paragraph prints text that may be long or have several lines, after a lead.
func (p *printer) paragraph(lead markup, text string) {
	for long := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		for _, line := range wrap(clean(long), p.columns-lead.width()-1) {
			p.line("%s %s", lead, line)
			lead = markup(strings.Repeat(" ", lead.width()))
		}
	}
}

// wrap breaks text at spaces, but never inside a `command`, which may be copied.
func wrap(text string, columns int) (lines []string) {
	start, space, quoted := 0, 0, false
	for i, r := range text + " " {
		if quoted = quoted != (r == '`'); r != ' ' || quoted {
			continue
		}
		if columns > 0 && space > start && markup(text[start:i]).width() > columns {
			lines, start = append(lines, text[start:space]), space+1
		}
		space = i
	}
	return append(lines, text[start:])
}

func (p *printer) json(value any) error {
	var text, safe strings.Builder
	encoder := json.NewEncoder(&text)
	if !p.oneLine {
		encoder.SetIndent("", "  ")
	}
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range text.String() {
		if r != '\n' && obeyed(r) { // JSON escapes only the controls below a space
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	p.write(safe.String())
	return p.failed
}
