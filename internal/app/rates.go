package app

import (
	"slices"
	"sync"
	"time"
)

// rates holds the times of each client key's turns in the last minute.
type rates struct {
	mu    sync.Mutex
	turns map[string][]time.Time
}

// take counts a turn, or else says when there is room for one. A limit of 0 is none.
func (r *rates) take(key string, perMinute int, now time.Time) (until time.Time) {
	if perMinute == 0 {
		return time.Time{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	recent := slices.DeleteFunc(r.turns[key], func(at time.Time) bool { return now.Sub(at).Abs() >= time.Minute })
	if len(recent) >= perMinute {
		until = recent[len(recent)-perMinute].Add(time.Minute)
	} else {
		recent = append(recent, now)
	}
	if r.turns == nil {
		r.turns = map[string][]time.Time{}
	}
	r.turns[key] = recent
	return until
}
