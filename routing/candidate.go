package routing

import (
	"slices"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
)

// A flaw is a reason to prefer another account. Each is worse than all that come
// before it together, so comparing two sets of flaws as numbers narrows the pool
// step by step, and skips any step that would leave nobody.
type flaw uint16

const (
	notPinned flaw = 1 << iota
	noHeadroom
	busy
	full
	overflow
	inBackoff
	lacksModel
	tried // never chosen
	out   // never chosen
)

// A candidate is an account as one request sees it.
type candidate struct {
	*Account
	order    int // in the pool
	flaws    flaw
	windows  quota.Windows // of the request's scope
	score    float64
	measured bool    // the score is known
	rank     float64 // by the strategy; lower is better
}

func (c candidate) has(f flaw) bool { return c.flaws&f != 0 }

// admits reports whether the request may use an account at all.
func (s *selection) admits(a *Account) bool {
	r := &s.request
	return a.Provider == r.Provider && (r.Only == "" || a.ID == r.Only) && (len(r.Allowed) == 0 || slices.Contains(r.Allowed, a.ID))
}

// candidates yields the accounts that the request may use, in pool order.
func (s *selection) candidates(yield func(candidate) bool) {
	for i, a := range s.Accounts {
		if s.admits(a) && !yield(s.judge(i)) {
			return
		}
	}
}

func (s *selection) judge(i int) candidate {
	a, model := s.Accounts[i], s.request.Model
	c := candidate{Account: a, order: i, windows: a.scope(s.scope).Windows}
	c.score, c.measured = c.windows.Score(s.now)
	standing := s.standing(a)
	c.flaws = out.when(standing.Out()) |
		tried.when(slices.Contains(s.request.Tried, a.ID)) |
		lacksModel.when(a.lacks(model, s.now)) |
		inBackoff.when(standing.Status == Backoff) |
		overflow.when(a.Overflow) |
		full.when(c.score >= 100) |
		busy.when(a.MaxConcurrent > 0 && a.InFlight >= a.MaxConcurrent) |
		noHeadroom.when(c.measured && s.Threshold > 0 && c.score >= s.Threshold && s.Strategy != Pace) |
		notPinned.when(!a.Pinned)
	return c
}

func (s *selection) standing(a *Account) Standing {
	return s.Standing(a, s.scope, s.request.Model, s.now)
}

func (f flaw) when(holds bool) flaw {
	if holds {
		return f
	}
	return 0
}

func (a *Account) lacks(model string, now time.Time) bool {
	return slices.Contains(a.Lacking, model) || len(a.Models) > 0 && a.Models[model].Denied.Active(now)
}
