package wire

import (
	"bytes"
	"slices"
)

// Events is the source of one response's events, whatever carries them.
type Events interface {
	// Next waits for at least one event and returns all that have arrived. They
	// are valid until the next call. The end of the source is io.EOF.
	Next() ([]Event, error)
}

// An Event is one event of a response.
type Event struct {
	Kind Kind
	Data []byte // its JSON
	Raw  []byte // as it came in an SSE stream; nil if it did not, or was changed
}

// Kind is what an event means to a relay.
type Kind uint8

// The kinds of event. Everything unknown is Output.
const (
	Output     Kind = iota
	Comment         // SSE without data
	Progress        // created, in progress, queued or keepalive
	RateLimits      // a usage reading
	Metadata        // headers, as a socket delivers them
	Completed
	Incomplete
	Failed
	Error
)

// Ends reports whether an event of this kind is a response's last.
func (k Kind) Ends() bool { return k >= Completed }

// NewEvent makes an event of its JSON.
func NewEvent(data []byte) Event { return Event{Kind: kindOf(data), Data: data} }

// TypeOf returns the type of an event or an item without copying it. Use it as
// in `switch string(TypeOf(raw))`.
func TypeOf(raw []byte) []byte {
	if rest, ok := bytes.CutPrefix(raw, []byte(`{"type":"`)); ok {
		return rest[:max(0, bytes.IndexByte(rest, '"'))]
	}
	return bytes.Trim(Peek(raw, "type"), `"`)
}

func kindOf(data []byte) Kind {
	if len(data) == 0 {
		return Comment
	}
	switch string(TypeOf(data)) {
	case "response.created", "response.in_progress", "response.queued", "keepalive", "ping":
		return Progress
	case "codex.rate_limits":
		return RateLimits
	case "response.metadata", "codex.response.metadata":
		return Metadata
	case "response.completed":
		return Completed
	case "response.incomplete":
		return Incomplete
	case "response.failed":
		return Failed
	case "error":
		return Error
	case "":
		if Peek(data, "error", "message") != nil {
			return Error
		}
	}
	return Output
}

// Keepalive is an event that means nothing but resets Codex's idle timer, as an
// SSE comment would not.
func Keepalive() Event { return NewEvent([]byte(`{"type":"keepalive"}`)) }

// Failure is a response.failed event of the proxy's own.
func Failure(code, message string) Event {
	return NewEvent([]byte(`{"type":"response.failed","response":{"object":"response","status":"failed","error":{"code":` +
		string(Marshal(code)) + `,"message":` + string(Marshal(message)) + `}}}`))
}

// Ending returns the event that a response object would have ended a stream with.
func Ending(response []byte) (Event, error) {
	o, err := ParseObject(response)
	if err != nil {
		return Event{}, err
	}
	kind := Completed
	if status := o.Text("status"); status == "incomplete" {
		kind = Incomplete
	} else if status == "failed" || status == "" && o.Get("error") != nil && string(o.Get("error")) != "null" {
		kind = Failed
	}
	return Event{Kind: kind, Data: slices.Concat([]byte(`{"response":`), response, []byte("}"))}, nil
}

// Tokens is what a response used. Input includes Cached, and Output includes Reasoning.
type Tokens struct {
	Input     int64 `json:"input_tokens"`
	Cached    int64 `json:"cached_tokens"`
	Output    int64 `json:"output_tokens"`
	Reasoning int64 `json:"reasoning_tokens"`
}

// ReadTokens reads the usage of a response object.
func ReadTokens(response []byte) (t Tokens) {
	count := func(raw []byte) int64 { return int64(min(max(0, Number(raw)), 1e12)) }
	s := scanner{data: Peek(response, "usage")}
	_ = s.object(func(key []byte) error { // a response may have no usage
		value, err := s.value()
		switch string(key) {
		case `"input_tokens"`:
			t.Input = count(value)
		case `"input_tokens_details"`:
			t.Cached = count(Peek(value, "cached_tokens"))
		case `"output_tokens"`:
			t.Output = count(value)
		case `"output_tokens_details"`:
			t.Reasoning = count(Peek(value, "reasoning_tokens"))
		}
		return err
	})
	return t
}
