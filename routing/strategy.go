package routing

import (
	"cmp"
	"slices"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
)

// A Strategy places a new thread on one of several equally fit accounts.
type Strategy string

// The strategies.
const (
	Quota      Strategy = "quota"       // the least used
	FillFirst  Strategy = "fill-first"  // one account until it has no headroom, then the next
	RoundRobin Strategy = "round-robin" // each in turn
	ResetFirst Strategy = "reset-first" // the one whose allowance resets soonest
)

// A Cursor is where fill-first and round-robin have got to.
type Cursor struct {
	Account string
	Placed  int // on that account, in a row
}

func (c Cursor) after(account string) Cursor {
	if account == c.Account {
		return Cursor{Account: account, Placed: c.Placed + 1}
	}
	return Cursor{Account: account, Placed: 1}
}

// pick chooses among candidates that are in pool order and have the same flaws.
func (st Strategy) pick(s *selection, among []candidate) candidate {
	switch {
	case st == FillFirst:
		return s.fromCursor(among, 0)
	case st == RoundRobin && s.Cursor.Placed < s.StickyLimit:
		return s.fromCursor(among, 0)
	case st == RoundRobin:
		return s.fromCursor(among, 1)
	case st == ResetFirst && s.scope == Shared && !among[0].has(noHeadroom):
		return slices.MinFunc(among, s.bySoonestReset)
	default:
		return slices.MinFunc(among, byCoolest)
	}
}

// rebalances reports whether the strategy goes by usage, and so has a use for
// moving threads off an account without headroom.
func (st Strategy) rebalances() bool { return st != FillFirst && st != RoundRobin }

// fromCursor returns the first candidate at least skip places past the cursor, wrapping.
func (s *selection) fromCursor(among []candidate, skip int) candidate {
	current := slices.IndexFunc(s.Accounts, func(a *Account) bool { return a.ID == s.Cursor.Account })
	next := slices.IndexFunc(among, func(c candidate) bool { return c.order >= current+skip })
	return among[max(next, 0)]
}

func byCoolest(a, b candidate) int {
	switch {
	case a.measured != b.measured:
		return first(a.measured)
	case a.measured && a.score != b.score:
		return first(a.score < b.score)
	default:
		return cmp.Compare(a.InFlight, b.InFlight)
	}
}

func (s *selection) bySoonestReset(a, b candidate) int {
	reset := func(c candidate) time.Time {
		return c.scope(s.scope).Windows.NextReset(s.now, quota.Short, quota.Weekly)
	}
	ra, rb := reset(a), reset(b)
	if ra.IsZero() != rb.IsZero() {
		return first(rb.IsZero())
	}
	return cmp.Or(ra.Compare(rb), byCoolest(a, b))
}

// first is the result of a comparison in which the left side comes first, or does not.
func first(left bool) int {
	if left {
		return -1
	}
	return 1
}
