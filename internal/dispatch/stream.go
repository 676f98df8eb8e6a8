package dispatch

import (
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/ocxproxy/ocx-proxy/internal/wire"
)

// maxHeld bounds what is held back: past it the turn commits.
const maxHeld = 4 << 20

// watched is the upstream's own events, with a limit on the silence between them.
type watched struct{ *attempt }

func (w watched) Next() ([]wire.Event, error) {
	events, err := w.response.Next()
	w.answered.Store(true)
	w.watchdog.Reset(w.cfg.Timeouts.Silence)
	return events, err
}

type batch struct {
	events []wire.Event
	err    error
}

// hold keeps back the events that say nothing yet, since a refusal may follow
// them, and commits at the first that does or when timeouts.hold is up.
func (a *attempt) hold() (*Reply, *failure) {
	var held []wire.Event
	var deadline <-chan time.Time
	for size := 0; size < maxHeld; {
		if deadline == nil && a.answered.Load() { // on a socket, the first event stands for the headers
			timer := a.Clock.NewTimer(a.cfg.Timeouts.Hold)
			defer timer.Stop()
			deadline = timer.Chan()
		}
		b, ok := a.readBefore(deadline)
		if !ok {
			break
		}
		if b.err != nil {
			return nil, a.broken(b.err)
		}
		for i, e := range b.events {
			if refusal := e.Refusal(a.now()); refusal != nil {
				b.events[i] = a.present(e)
				return nil, a.refusedInStream(refusal, keep(held, b.events[:i+1]))
			}
			if e.Kind == wire.Output || e.Kind.Ends() {
				reply := a.commit()
				reply.Events = slices.Concat(held, b.events[:i], a.pass(b.events[i:]))
				return reply, nil
			}
			b.events[i], size = a.present(e), size+len(e.Raw)+len(e.Data)
		}
		held = keep(held, b.events)
	}
	reply := a.commit()
	reply.Events = append(held, wire.Keepalive())
	return reply, nil
}

// keep adds events to held as copies, which outlast the next read.
func keep(held, events []wire.Event) []wire.Event {
	for _, e := range events {
		held = append(held, e.Clone())
	}
	return held
}

// readBefore reads unless the deadline comes first. The read then goes on, for read to take up.
func (a *attempt) readBefore(deadline <-chan time.Time) (b batch, ok bool) {
	pending := make(chan batch, 1)
	go func() {
		events, err := a.events.Next()
		pending <- batch{events, err}
	}()
	select {
	case b = <-pending:
		return b, true
	case <-deadline:
		a.pending = pending
		return b, false
	}
}

func (a *attempt) read() (b batch) {
	if a.pending != nil {
		b, a.pending = <-a.pending, nil
	} else {
		b.events, b.err = a.events.Next()
	}
	return b
}

// relay sends the rest of a committed response.
func (a *attempt) relay(events []wire.Event, send func([]wire.Event) error) error {
	out := keepAlive(a.Clock, a.cfg.Timeouts.Keepalive, send)
	defer out.stop()
	for !a.ended {
		if err := out.send(events); err != nil {
			return err
		}
		if b := a.read(); b.err != nil {
			events = a.failLate(a.broken(b.err))
		} else {
			events = a.pass(b.events)
		}
	}
	a.finish()
	out.stop()
	return send(events)
}

// pass returns committed events as the client is to see them, and ends the
// attempt at the last of the response.
func (a *attempt) pass(events []wire.Event) []wire.Event {
	for i, e := range events {
		if e.Kind == wire.Output {
			continue
		}
		events[i] = a.present(e)
		if !e.Kind.Ends() {
			continue
		}
		refusal := e.Refusal(a.now())
		if refusal == nil {
			a.finished = true
			a.succeed(e)
			return events[:i+1]
		}
		return append(events[:i], a.failLate(a.refusedInStream(refusal, []wire.Event{events[i]}))...)
	}
	return events
}

// failLate ends an attempt that fails after its commit. The client gets one event:
// a failure that Codex retries, unless the fault is the request's own.
func (a *attempt) failLate(f *failure) []wire.Event {
	a.end(f)
	switch {
	case f.own != nil:
		a.record.Error = f.own.code
		return []wire.Event{wire.Failure(f.own.code, f.own.message)}
	case f.refusal == nil:
		return f.reply.Events
	case !f.final():
		a.record.Error = "upstream_failed"
		return []wire.Event{wire.Failure(a.record.Error, "Account "+a.account.ID+" failed in mid-response: "+f.text)}
	case f.reply.Events[0].Kind == wire.Error:
		return []wire.Event{wire.Failure(f.refusal.Code, string(a.scrub([]byte(f.refusal.Message))))}
	default:
		return f.reply.Events
	}
}

// A keepalive sends events, and one of its own whenever there have been none for a while.
type keepalive struct {
	mu       sync.Mutex
	sink     func([]wire.Event) error // nil once stopped
	timer    clockwork.Timer
	interval time.Duration
}

func keepAlive(clock clockwork.Clock, interval time.Duration, sink func([]wire.Event) error) *keepalive {
	k := &keepalive{sink: sink, interval: interval}
	k.mu.Lock()
	defer k.mu.Unlock()
	// A client that has gone is noticed by its connection, so the error can wait.
	k.timer = clock.AfterFunc(interval, func() { _ = k.send([]wire.Event{wire.Keepalive()}) })
	return k
}

func (k *keepalive) send(events []wire.Event) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sink == nil {
		return nil
	}
	if slices.ContainsFunc(events, func(e wire.Event) bool { return e.Kind != wire.Comment }) {
		k.timer.Reset(k.interval)
	}
	return k.sink(events)
}

func (k *keepalive) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sink = nil
	k.timer.Stop()
}
