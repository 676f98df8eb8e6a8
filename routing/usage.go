package routing

import (
	"math"
	"slices"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
)

// retiredModel reports an allowance that no longer exists, so its usage and its
// resets are not believed.
const retiredModel = "gpt-5.3-codex-spark"

// observe takes in the usage that came with an answer. It is the lease's scope's
// alone, so that one scope's traffic never changes another.
func (l *Lease) observe(report quota.Report, now time.Time) {
	if l.model == retiredModel {
		return
	}
	p, a, scope := l.pool, l.account, l.lane.scope
	limit, ok := report.Limit("")
	for _, other := range report.Limits {
		if scope != Shared && other.Name != "" && (other.Name == report.Active || p.policy.Scope(other.Name) == scope) {
			limit, ok = other, true
		}
	}
	if report.Plan != "" && report.Plan != a.ReportedPlan {
		a.ReportedPlan, p.dirty[a] = report.Plan, true
	}
	if ok {
		in := a.scopeToEdit(scope)
		// A busy account is never polled, so a window that its plan has lost must go here.
		gone := func(w quota.Window) bool {
			_, named := limit.Windows.Named(w.Name)
			return !named && !w.ResetsAt.IsZero() && !w.ResetsAt.After(now)
		}
		windows := slices.DeleteFunc(in.Windows.With(limit.Windows), gone)
		// Late news leaves the time as it is, so that the next request can tell of a true fall.
		if late := since(in.ObservedAt, l.began, now) && keepFuller(windows, in.Windows, now); !late {
			in.ObservedAt = now
		}
		in.Windows = windows
		p.dirty[a] = true
	}
}

// keepFuller puts back each known window that is fuller, and reports whether there
// was one. An answer that was overtaken must not take an account back under its cap.
func keepFuller(windows, known quota.Windows, now time.Time) (kept bool) {
	for i, w := range windows {
		if old, ok := known.Named(w.Name); ok && old.Used(now) > w.Used(now) {
			windows[i], kept = old, true
		}
	}
	return kept
}

// Polled takes in a report of the usage endpoint that was asked for at began. It
// replaces the windows of each scope that it tells of, and ends the wait for a
// reset where there is room again.
func (p *Pool) Polled(id string, report quota.Report, began, now time.Time) {
	now = wall(now)
	p.edit(id, func(a *Account) {
		p.dirty[a] = true
		if report.Plan != "" {
			a.ReportedPlan = report.Plan
		}
		for _, limit := range report.Limits {
			_, full := limit.Windows.Reached(100, now)
			room := !full && !limit.Denied
			if scope := p.policy.Scope(limit.Name); limit.Name == "" || scope != Shared {
				a.scopeToEdit(scope).polled(limit.Windows, room, began, now)
			} else if _, ok := a.Models[limit.Name]; ok && room {
				a.editModel(limit.Name, now, func(m *ModelHealth) { end(&m.Cooldown, began, now) })
			}
		}
	})
}

func (s *Scope) polled(windows quota.Windows, room bool, began, now time.Time) {
	if !since(s.ObservedAt, began, now) {
		s.Windows, s.ObservedAt = windows, now
	}
	if room {
		end(&s.Cooldown, began, now)
	}
}

// WantsPoll reports whether an account is waiting for a reset, or has no reading
// from within the last recheck.
func (p *Policy) WantsPoll(a *Account, now time.Time) bool {
	for _, m := range a.Models {
		if m.Cooldown.Active(now) {
			return true
		}
	}
	stale := func(s Scope) bool { return s.Cooldown.Active(now) || !recent(s.ObservedAt, p.Recheck, now) }
	return stale(a.Scope(Shared)) || slices.ContainsFunc(a.Scopes, stale)
}

// Usage describes a provider's accounts as if they were one, for a client that
// warns of limits: it is the windows of the account with the most room that may
// serve the model. It is nil if that account's usage is not known.
func (p *Pool) Usage(r Request, now time.Time) quota.Windows {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := newSelection(Snapshot{Policy: p.policy, Accounts: p.accounts}, r, now)
	var roomiest quota.Windows
	least := math.Inf(1)
	for i, a := range s.Accounts {
		windows := a.scope(s.scope).Windows
		used, _ := windows.Score(now)
		if len(windows) == 0 { // a key, say: a measured account with headroom tells more
			used = max(s.Threshold, 50)
		}
		if used < least && s.admits(a) && !s.judge(i).has(out|lacksModel) {
			roomiest, least = windows, used
		}
	}
	windows := slices.Clone(roomiest)
	for i, w := range windows {
		if w.Used(now) != w.UsedPercent {
			windows[i] = quota.Window{Name: w.Name, Minutes: w.Minutes}
		}
	}
	return windows
}

// NextReset is the soonest reset of any window, among the accounts that can serve
// a request. It is zero if none is known.
func (p *Pool) NextReset(r Request, now time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := newSelection(Snapshot{Policy: p.policy, Accounts: p.accounts}, r, now)
	var all quota.Windows
	for c := range s.candidates {
		if !c.has(out) {
			all = append(all, c.windows...)
		}
	}
	return all.NextReset(now)
}
