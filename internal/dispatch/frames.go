package dispatch

import (
	"net/http"
	"strings"
	"time"

	"github.com/ocxproxy/ocx-proxy/internal/wire"
	"github.com/ocxproxy/ocx-proxy/quota"
)

// Framed puts a reply's status, headers and body among its events, as a client's
// socket has nowhere else for them.
func (r *Reply) Framed(now time.Time) *Reply {
	headers := make(map[string]string, len(r.Header))
	for name, values := range r.Header {
		headers[strings.ToLower(name)] = values[0]
	}
	delete(headers, "content-type")
	if len(r.Events) == 0 {
		r.Events = []wire.Event{errorFrame(r.Status, headers, r.Body)}
		return r
	}

	events := []wire.Event{metadata("codex.response.metadata", headers)}
	if state := r.Header.Get(turnState); state != "" {
		events = append(events, metadata("response.metadata", map[string]string{turnStateKey: state}))
	}
	if limit, ok := quota.FromHeader(r.Header, now).Limit(""); ok {
		events = append(events, wire.NewEvent(wire.Edit([]byte(`{"type":"codex.rate_limits","rate_limits":{}}`),
			func(o *wire.Object) { setUsageEvent(o, limit.Windows) })))
	}
	r.Events = append(events, r.Events...)
	return r
}

func metadata(kind string, headers map[string]string) wire.Event {
	return wire.NewEvent([]byte(`{"type":"` + kind + `","headers":` + string(wire.Marshal(headers)) + `}`))
}

func errorFrame(status int, headers map[string]string, body []byte) wire.Event {
	detail := wire.Peek(body, "error")
	if len(detail) == 0 || detail[0] != '{' {
		refusal := wire.ReadRefusal(status, http.Header{}, body, time.Time{})
		detail = wire.Peek(wire.ErrorBody(status, refusal.Code, refusal.Message), "error")
	}
	return wire.NewEvent(wire.Edit([]byte(`{"type":"error"}`), func(frame *wire.Object) {
		frame.Set("status", wire.Marshal(status))
		frame.Set("error", detail)
		frame.Set("headers", wire.Marshal(headers))
	}))
}
