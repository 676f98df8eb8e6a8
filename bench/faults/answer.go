package faults

import (
	"encoding/json"
	"fmt"
	"strings"
)

// An answer is all that a client got for one request. It is read with none of the
// proxy's own code.
type answer struct {
	account string // as the proxy names it
	state   string // the turn state, which names the account that issued it
	id      string // of the response that was created
	text    string
	items   int    // begun; the first one commits the turn
	last    string // the type of the event that ended it
	failure string // what the proxy said, if it did not complete
	flaw    error  // the first sign that this is not one stream
}

func (a *answer) completed() bool { return a.last == "response.completed" }

func (a *answer) spoil(format string, args ...any) {
	if a.flaw == nil {
		a.flaw = fmt.Errorf(format, args...)
	}
}

// take reads one event.
func (a *answer) take(data []byte) {
	var e struct {
		Type, Delta string
		Response    struct{ ID string }
		Headers     map[string]string
	}
	if err := json.Unmarshal(data, &e); err != nil {
		a.spoil("an event is not JSON: %s", data)
	}
	if a.last != "" {
		a.spoil("%s came after %s", e.Type, a.last)
	}
	switch e.Type {
	case "codex.response.metadata", "response.metadata":
		a.takeHeaders(func(name string) string { return e.Headers[name] })
	case "response.created":
		if a.id != "" {
			a.spoil("%s began inside %s", e.Response.ID, a.id)
		}
		a.id = e.Response.ID
	case "response.output_item.added":
		a.items++
	case "response.output_text.delta":
		a.text += e.Delta
	case "response.completed":
		// The id is empty when a socket's turn went upstream over HTTP. The text still tells.
		if a.last = e.Type; e.Response.ID != a.id && e.Response.ID != "" {
			a.spoil("%s began, and %s completed", a.id, e.Response.ID)
		}
	case "response.failed", "response.incomplete", "error":
		a.last, a.failure = e.Type, string(data)
	}
}

func (a *answer) takeHeaders(header func(string) string) {
	if account := header("x-ocx-account"); account != "" {
		a.account = account
	}
	if state := header("x-codex-turn-state"); state != "" {
		a.state = state
	}
}

// oneStream checks that all came from one response of one account. The backend
// signs its text with both.
func (a *answer) oneStream() error {
	want := fmt.Sprintf("Hello from %s in %s.", a.account, a.id)
	switch {
	case a.items > 1:
		a.spoil("%d messages began", a.items)
	case !strings.HasPrefix(want, a.text), a.completed() && a.text != want:
		a.spoil("the text is %q, and should be %q", a.text, want)
	case a.state != "" && !strings.HasPrefix(a.state, "state-"+a.account+"_"):
		a.spoil("%s answered with the turn state %s", a.account, a.state)
	}
	return a.flaw
}
