package dispatch

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/buffer"
	"github.com/ocxproxy/ocx-proxy/internal/dialect"
	"github.com/ocxproxy/ocx-proxy/internal/upstream"
	"github.com/ocxproxy/ocx-proxy/internal/usage"
	"github.com/ocxproxy/ocx-proxy/internal/wire"
	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

// The causes that an attempt is canceled with, beside those of its turn.
var (
	errNoHeaders   = errors.New("no answer in time")
	errSilent      = errors.New("silent for too long")
	errInterrupted = errors.New("interrupted by the client")
)

// An attempt is one send of a turn to one account.
type attempt struct {
	*turn
	leg      *leg
	account  *account.Account
	lease    *routing.Lease
	decision routing.Decision
	started  time.Time

	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog clockwork.Timer // for the headers, then for silence
	answered atomic.Bool

	credential account.Credential
	edited     *wire.Object     // the request as this account gets it
	scratch    *buffer.Buffer   // holds its bytes
	socket     *upstream.Socket // nil over HTTP
	filters    []func(wire.Events) wire.Events
	response   *upstream.Response
	events     wire.Events
	pending    chan batch // a read that was under way at the commit

	report   quota.Report // the latest usage that came with the answer
	ended    bool
	finished bool // the upstream sent its last event
}

// newAttempt is nil if a reload has just changed the account, which the pool knows
// before this turn's setup does.
func (t *turn) newAttempt(l *leg, lease *routing.Lease, d routing.Decision) *attempt {
	latest := t.Dispatcher.setup.Load()
	if t.setup = latest; t.accounts[d.Account] == nil {
		lease.Done(routing.Outcome{}, t.now())
		l.tried = append(l.tried, d.Account)
		return nil
	}
	a := &attempt{turn: t, leg: l, account: t.accounts[d.Account], lease: lease, decision: d, started: t.now()}
	a.ctx, a.cancel = context.WithCancelCause(t.ctx)
	return a
}

// run sends the request and reads up to the commit point. It returns the reply
// that the client is to get, or else why there is none.
func (a *attempt) run() (*Reply, *failure) {
	a.request.Link.serve(a)
	if f := a.prepare(); f != nil {
		return nil, f
	}
	var err error
	if a.credential, err = a.account.Credential(a.ctx); err != nil {
		return nil, a.withoutCredential(err)
	}
	a.watchdog = a.Clock.AfterFunc(a.cfg.Providers[a.leg.Provider].Timeouts.Headers, a.timeOut)
	if f := a.openSocket(); f != nil {
		return nil, f
	}
	if a.prewarm && a.socket == nil {
		return a.prewarmLocally(), nil
	}
	if f := a.send(); f != nil {
		return nil, f
	}

	switch {
	case a.response.Status/100 != 2:
		return nil, a.refusedByStatus()
	case a.streams && a.request.Path == Responses:
		return a.hold()
	case a.request.Path == Responses && a.getsStream():
		return a.collect()
	default:
		return a.readWhole()
	}
}

func (a *attempt) timeOut() {
	if a.answered.Load() {
		a.cancel(errSilent)
	} else {
		a.cancel(errNoHeaders)
	}
}

func (a *attempt) send() *failure {
	request, f := a.encode()
	if f != nil {
		return f
	}
	if a.socket != nil {
		a.response = a.socket.Send(a.ctx, request.Body)
	} else {
		response, err := a.client.Post(a.ctx, request)
		if err != nil {
			return a.broken(err)
		}
		a.receive(response)
	}
	a.events = watched{a}
	for _, filter := range a.filters {
		a.events = filter(a.events)
	}
	return nil
}

// receive takes a reply whose headers are in.
func (a *attempt) receive(response *upstream.Response) {
	a.response = response
	a.answered.Store(true)
	a.watchdog.Reset(a.cfg.Timeouts.Silence)
	a.observe(quota.FromHeader(response.Header, a.now()))
}

func (a *attempt) observe(report quota.Report) {
	if len(report.Limits) > 0 || report.Active != "" {
		a.report = report
		a.lease.Observe(report, a.now())
	}
}

// getsStream reports whether the upstream streams although the client asked for one object.
func (a *attempt) getsStream() bool {
	return a.account.Kind == account.ChatGPT || len(a.filters) > 0 ||
		strings.HasPrefix(a.response.Header.Get("Content-Type"), "text/event-stream")
}

// collect makes one JSON response of a stream.
func (a *attempt) collect() (*Reply, *failure) {
	body, last, err := dialect.Collect(a.events)
	if err != nil {
		return nil, a.broken(err)
	}
	a.response.Header.Set("Content-Type", "application/json")
	return a.judgeWhole(body, last)
}

func (a *attempt) readWhole() (*Reply, *failure) {
	body, err := a.response.ReadAll()
	if err != nil {
		return nil, a.broken(err)
	}
	last := wire.Event{Kind: wire.Completed}
	if a.request.Path == Responses {
		if last, err = wire.Ending(body); err != nil {
			return nil, a.broken(err)
		}
	}
	return a.judgeWhole(body, last)
}

func (a *attempt) judgeWhole(body []byte, last wire.Event) (*Reply, *failure) {
	a.finished = true
	if refusal := last.Refusal(a.now()); refusal != nil {
		f := a.refused(refusal)
		if f.reply.Body = a.scrub(body); body == nil {
			f.reply.Status, f.reply.Body = refusal.Status, a.scrub(last.Data)
		}
		return nil, f
	}
	reply := a.commit()
	reply.Body = body
	a.succeed(last)
	return reply, nil
}

// commit makes this attempt the turn's answer.
func (a *attempt) commit() *Reply {
	now := a.now()
	a.lease.Serving(now)
	a.remember()
	a.record.Account, a.record.Reason = a.account.ID, a.reason()
	a.record.FirstEventMS = milliseconds(now.Sub(a.began))
	reply := &Reply{Status: http.StatusOK, Header: http.Header{}, attempt: a}
	if a.response != nil {
		a.response.Forget()
		reply.Status, reply.Header = a.response.Status, a.presentHeader()
	}
	a.scratch.Release()
	a.scratch, a.edited = nil, nil
	return reply
}

func (a *attempt) reason() string {
	switch {
	case a.decision.Left != "":
		return "moved: " + a.decision.Left
	case a.leg.again != "":
		return "resend"
	case len(a.leg.tried) > 0 && a.decision.Reason == a.cfg.Pool.Strategy:
		return "failover"
	default:
		return a.decision.Reason
	}
}

// succeed ends an attempt whose response came whole.
func (a *attempt) succeed(last wire.Event) {
	response := wire.Peek(last.Data, "response")
	if !a.prewarm {
		a.record.Tokens = wire.ReadTokens(response)
	}
	if price, used := a.leg.model.Price, a.record.Tokens; price != nil {
		a.record.CostMicros = new(price.Cost(used.Input, used.Cached, used.Output))
	}
	a.noteResponse(response)
	a.end(&failure{class: routing.Success})
}

// end tells the pool and the turn's record how the attempt went.
func (a *attempt) end(f *failure) {
	now := a.now()
	a.ended = true
	outcome := routing.Outcome{Class: f.class, InputTokens: a.record.Input, CachedTokens: a.record.Cached}
	entry := usage.Attempt{
		Account: a.account.ID, Model: a.leg.model.ID, Reason: a.reason(),
		Outcome: string(f.class), DurationMS: milliseconds(now.Sub(a.started)),
	}
	if a.response != nil {
		entry.Status = a.response.Status
	}
	if r := f.refusal; r != nil {
		entry.Status, outcome.LacksModel = r.Status, r.Cause == wire.NotOnPlan
		outcome.Refusal = quota.Refusal{UsageLimit: r.Cause == wire.UsageLimit, RetryAfter: r.RetryAfter, ResetsAt: r.ResetsAt, Report: a.report}
	}
	a.lease.Done(outcome, now)
	if f.class == "" {
		return
	}
	if f.text != "" {
		entry.Error, entry.ErrorDigest = usage.ErrorText(f.text)
	}
	a.record.Outcome, a.record.Attempts = entry.Outcome, append(a.record.Attempts, entry)
}

// close frees all that the attempt holds, its events included.
func (a *attempt) close() {
	if a.pending != nil {
		a.cancel(nil)
		<-a.pending
	}
	if a.watchdog != nil { // only now, since a read sets it again
		a.watchdog.Stop()
	}
	if a.response != nil {
		a.response.Close(a.finished)
	}
	a.cancel(nil)
	a.scratch.Release()
	a.request.Link.serve(nil)
}
