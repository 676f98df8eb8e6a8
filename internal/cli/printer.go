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
	failed   error // of the first write that did
}

func newPrinter(file *os.File) *printer {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	return &printer{w: file, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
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

// paragraph prints text that may have several lines, after a lead.
func (p *printer) paragraph(lead markup, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		p.line("%s %s", lead, line)
		lead = markup(strings.Repeat(" ", lead.width()))
	}
}

func (p *printer) json(value any) error { return p.encode(value, "  ") }

// encode writes JSON, on one line if there is no indent.
func (p *printer) encode(value any, indent string) error {
	var text, safe strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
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
