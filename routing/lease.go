package routing

import (
	"cmp"
	"time"

	"github.com/ocxproxy/ocx-proxy/affinity"
	"github.com/ocxproxy/ocx-proxy/quota"
)

// Class is how a request ended, as far as its account is concerned.
type Class string

// The classes of outcome.
const (
	Success      Class = "success"
	QuotaRefusal Class = "quota"      // the account cools
	Credential   Class = "credential" // its token was refused
	Denied       Class = "denied"     // it lacks the model, or is forbidden
	Transient    Class = "transient"  // the upstream failed
	Network      Class = "network"    // the host could not be reached
	Caller       Class = "caller"     // the request was at fault
	Canceled     Class = "canceled"   // the client left
)

// An Outcome is how a request ended. One without a class was never sent.
type Outcome struct {
	Class      Class
	Refusal    quota.Refusal // of a QuotaRefusal
	LacksModel bool          // of Denied

	InputTokens, CachedTokens int64
}

// A Lease is one request's hold on an account. It must end with Done.
type Lease struct {
	pool    *Pool
	account *Account
	lane    lane
	model   string
	began   time.Time
	trial   bool
	served  bool
	done    bool

	thread affinity.Key // empty if the request binds nothing
	from   string       // the identity that the thread belonged to
	left   string
}

// Acquire decides on an account and takes it in one step. The lease is nil if
// nobody can serve, or if the decision is to wait.
func (p *Pool) Acquire(r Request, now time.Time) (*Lease, Decision) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now = wall(now)
	d, b := p.decide(r, now)
	if d.Account == "" || d.Busy || !d.Until.IsZero() {
		return nil, d
	}
	a := p.byID[d.Account]
	l := &Lease{pool: p, account: a, lane: lane{b.Provider, b.Scope}, model: r.Model, began: now, trial: d.Trial, from: b.Account, left: d.Left}
	a.InFlight++
	a.LastActive = now
	if d.Trial {
		a.scopeToEdit(b.Scope).TriedAt = now
	}
	if r.Aside || r.Only != "" {
		return l, d
	}
	if d.Placed {
		p.cursors[l.lane] = p.cursors[l.lane].after(a.ID)
	}
	if l.thread = r.Thread; a.Identity != b.Account {
		l.editBinding(now, func(b *affinity.Binding) { b.Account, b.Next, b.Proposed = l.from, a.Identity, "" })
	}
	return l, d
}

func (l *Lease) editBinding(now time.Time, change func(*affinity.Binding)) {
	l.pool.threads.Update(l.thread, now, func(t *affinity.Thread) {
		b := t.Binding(l.lane.provider, l.lane.scope)
		change(&b)
		b.Used = now
		t.Bind(b)
	})
}

// Serving says that the account has begun to answer, so the thread is now its
// own, unless it has moved elsewhere since the lease began.
func (l *Lease) Serving(now time.Time) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.claim(wall(now))
}

func (l *Lease) claim(now time.Time) {
	p, a := l.pool, l.account
	if l.served || l.from == a.Identity {
		return
	}
	l.served = true
	l.editBinding(now, func(b *affinity.Binding) {
		if b.Account != l.from {
			return
		}
		if l.from != "" {
			b.Record(affinity.Move{Time: now, From: p.identify(l.from).ID, To: a.ID, Reason: cmp.Or(l.left, "placed anew")})
		}
		b.Account, b.Next = a.Identity, ""
	})
}

// Observe takes in the usage that came with the answer.
func (l *Lease) Observe(report quota.Report, now time.Time) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.observe(report, wall(now))
}

// Done ends the lease and learns from its outcome. A second call does nothing.
func (l *Lease) Done(o Outcome, now time.Time) {
	p, a := l.pool, l.account
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.done {
		return
	}
	defer p.wake()
	l.done, now = true, wall(now)
	a.InFlight--
	if l.trial && (o.Class == "" || o.Class == Credential || o.Class == Caller) {
		a.scope(l.lane.scope).TriedAt = time.Time{} // the allowance was not tested, so the resend may
	}
	if o.Class == "" {
		return
	}
	if a.Outcomes == nil {
		a.Outcomes = map[Class]int64{}
	}
	a.Outcomes[o.Class]++
	a.LastActive, p.dirty[a] = now, true

	switch {
	case o.Class == Success:
		l.succeed(o, now)
	case o.Class == QuotaRefusal:
		l.cool(o.Refusal, now)
	case o.Class == Denied && o.LacksModel:
		a.editModel(l.model, now, func(m *ModelHealth) { m.Denied = quota.Cooldown{Since: now, Until: now.Add(lackingFor)} })
	case o.Class == Denied, o.Class == Transient:
		a.fail(l.began, now)
	}
}

func (l *Lease) succeed(o Outcome, now time.Time) {
	a := l.account
	a.Failures = nil
	end(&a.Backoff, l.began, now)
	if l.trial {
		end(&a.scope(l.lane.scope).Cooldown, l.began, now)
	}
	if _, ok := a.Models[l.model]; ok {
		a.editModel(l.model, now, func(m *ModelHealth) {
			end(&m.Denied, l.began, now)
			if l.trial {
				end(&m.Cooldown, l.began, now)
			}
		})
	}
	l.claim(now)
	l.editBinding(now, func(b *affinity.Binding) {
		if b.Account == a.Identity {
			b.Next = "" // a move that came to nothing
		}
		b.InputTokens += o.InputTokens
		b.CachedTokens += o.CachedTokens
	})
}

func (l *Lease) cool(r quota.Refusal, now time.Time) {
	a := l.account
	l.observe(r.Report, now)
	modelAlone := r.Report.Active != "" && l.lane.scope == Shared
	var known quota.Windows
	if !modelAlone {
		known = a.scope(l.lane.scope).Windows
	}
	whole, limit := r.Cooldowns(known, now)
	a.Cooldown = a.Cooldown.Extended(whole)
	switch {
	case limit.Until.IsZero(), l.model == retiredModel:
	case modelAlone:
		a.editModel(l.model, now, func(m *ModelHealth) { m.Cooldown = m.Cooldown.Extended(limit) })
	default:
		in := a.scopeToEdit(l.lane.scope)
		in.Cooldown = in.Cooldown.Extended(limit)
	}
}
