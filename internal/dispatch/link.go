package dispatch

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/config"
	"github.com/ocxproxy/ocx-proxy/internal/upstream"
	"github.com/ocxproxy/ocx-proxy/internal/wire"
	"github.com/ocxproxy/ocx-proxy/routing"
)

const socketBeta = "responses_websockets="

// A Link is the upstream side of a client's WebSocket. It keeps one socket open
// between turns, to the account that served the last. Its turns must come one at
// a time. The zero Link is ready to use, and must be closed.
type Link struct {
	identity   string             // of the socket's account
	credential account.Credential // that the socket was opened with
	last       lastResponse
	locked     bool            // locked history was found since the last whole frame began
	refused    map[string]bool // the accounts that have no sockets

	mu      sync.Mutex // Forward comes from outside the turn
	socket  *upstream.Socket
	current *attempt
	sending bool // current is on the socket
}

// lastResponse is what the next frame on a socket can build on.
type lastResponse struct{ id, model string }

// Close drops the upstream socket.
func (l *Link) Close() { l.replace(nil, "") }

func (l *Link) replace(socket *upstream.Socket, identity string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket != nil {
		l.socket.Close()
	}
	l.socket, l.identity, l.last = socket, identity, lastResponse{}
}

// serve notes the attempt under way, if any. A turn over HTTP has no link.
func (l *Link) serve(a *attempt) {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.current, l.sending = a, false
	}
}

// Forward passes on a frame that starts no turn, such as an interrupt. Without a
// socket upstream, an interrupt ends the response here. It reports whether a
// response was under way.
func (l *Link) Forward(ctx context.Context, frame []byte) bool {
	l.mu.Lock()
	socket, current, sending := l.socket, l.current, l.sending
	l.mu.Unlock()
	switch {
	case sending:
		_ = socket.Forward(ctx, frame) // the turn will hear of a socket that has failed
	case current != nil && string(wire.TypeOf(frame)) == "response.interrupt":
		current.cancel(errInterrupted)
	}
	return current != nil
}

// KeepAlive sends a keepalive event every timeouts.keepalive until stop is called.
// A client's socket needs that before the commit too, since Codex's idle timer runs
// there from the request on.
func (d *Dispatcher) KeepAlive(send func([]wire.Event) error) (stop func()) {
	return keepAlive(d.Clock, d.setup.Load().cfg.Timeouts.Keepalive, send).stop
}

// openSocket gives the attempt an upstream socket if it can have one. Without it
// the attempt goes over HTTP, unless the upgrade showed that the account is out.
func (a *attempt) openSocket() *failure {
	l, me := a.request.Link, a.account.Identity
	if l == nil || a.leg.Provider != config.OpenAI || a.avoidSocket || l.refused[me] {
		return nil
	}
	if l.socket == nil || l.identity != me || !l.socket.Open() {
		if !a.canFollowPrevious() {
			return unsent(wire.PreviousResponse, errPreviousResponse())
		}
		if f := a.dial(); f != nil || l.socket == nil {
			return f
		}
	}
	if l.socket.Fits(a.edited.Size()) {
		l.mu.Lock()
		defer l.mu.Unlock()
		// A 401 on the socket is about its own token, which may since have been replaced.
		a.socket, a.credential, l.sending = l.socket, l.credential, true
	}
	return nil
}

func (a *attempt) dial() *failure {
	l, request := a.request.Link, a.upstreamRequest()
	delete(request.Header, turnState) // it would outlast its turn
	// An upgrade that hangs, as at a proxy that dislikes sockets, leaves time for HTTP.
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	defer a.Clock.AfterFunc(a.cfg.Providers[a.leg.Provider].Timeouts.Headers/6, cancel).Stop()
	socket, refusal, _ := a.client.Dial(ctx, request)
	l.replace(socket, a.account.Identity)
	if l.credential = a.credential; refusal == nil {
		return nil
	}
	a.receive(refusal)
	f := a.refusedByStatus()
	if f.class == routing.QuotaRefusal || f.class == routing.Credential {
		return f
	}
	if f.class == routing.Caller {
		if l.refused == nil {
			l.refused = map[string]bool{}
		}
		l.refused[a.account.Identity] = true
	}
	refusal.Close(false)
	a.response, a.finished = nil, false
	a.answered.Store(false)
	a.watchdog.Reset(a.cfg.Providers[a.leg.Provider].Timeouts.Headers)
	return nil
}

// prewarmLocally answers a prewarm that no upstream socket could. The empty id has
// Codex send its next request whole.
func (a *attempt) prewarmLocally() *Reply {
	a.remember()
	a.end(&failure{})
	return &Reply{Status: http.StatusOK, Header: http.Header{}, attempt: a, Events: []wire.Event{
		wire.NewEvent([]byte(`{"type":"response.created","response":{"id":"","object":"response","status":"in_progress","output":[]}}`)),
		wire.NewEvent([]byte(`{"type":"response.completed","response":{"id":"","object":"response","status":"completed","output":[]}}`)),
	}}
}

func interrupted() wire.Event {
	return wire.NewEvent([]byte(`{"type":"response.incomplete","response":{"id":"","object":"response","status":"incomplete",` +
		`"incomplete_details":{"reason":"interrupted"},"output":[]}}`))
}

// frameHeader returns the headers that a frame would have had as a request of its
// own. Those of the handshake go stale, and Codex repeats them in each frame.
func frameHeader(handshake http.Header, frame *wire.Object) http.Header {
	h := maps.Clone(handshake)
	metadata, err := wire.ParseObject(frame.Get("client_metadata"))
	if err == nil {
		delete(h, liteHeader)
		for key, value := range metadata.Members {
			if name, ok := strings.CutPrefix(key, "ws_request_header_"); ok {
				key = strings.ReplaceAll(name, "_", "-")
			}
			name := http.CanonicalHeaderKey(key)
			if (name == liteHeader || name == turnState || h[name] != nil && strings.HasPrefix(name, "X-")) && httpguts.ValidHeaderFieldValue(wire.Text(value)) {
				h[name] = []string{wire.Text(value)}
			}
		}
	}
	if h[routingHint] != nil {
		hint := "model=" + frame.Text("model")
		if tier := frame.Text("service_tier"); tier != "" {
			hint += ";tier=" + tier
		}
		h[routingHint] = []string{printable(hint)}
	}
	return h
}

// frameToPost makes an HTTP request of a frame.
func frameToPost(frame *wire.Object, h http.Header) {
	frame.Delete("type", "generate")
	frame.Set("stream", []byte("true"))
	h.Set("Content-Type", "application/json")
	h.Set("Accept", "text/event-stream")
	if strings.HasPrefix(h.Get("Openai-Beta"), socketBeta) {
		h.Del("Openai-Beta")
	}
}
