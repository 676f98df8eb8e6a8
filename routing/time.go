package routing

import "time"

// wall drops a time's monotonic reading, which stands still while a laptop
// sleeps. Each time that the pool keeps goes through it.
func wall(t time.Time) time.Time { return t.Round(0) }

// between reports whether t is after from and not after to.
func between(t, from, to time.Time) bool { return t.After(from) && !t.After(to) }

// since reports whether t came after a request began. Callers read the clock before
// they get the lock, so t may be a little after now. Far after, the clock has jumped.
func since(t, began, now time.Time) bool { return between(t, began, now.Add(time.Minute)) }

// recent reports whether t is within d before now. A time in the future, which a
// jump of the clock leaves behind, is not.
func recent(t time.Time, d time.Duration, now time.Time) bool { return between(t, now.Add(-d), now) }

// after is now, or just past last if another clock has set that in the future, so
// that a decision always outranks the one that it replaces.
func after(last, now time.Time) time.Time {
	if now.After(last) {
		return now
	}
	return last.Add(time.Nanosecond)
}
