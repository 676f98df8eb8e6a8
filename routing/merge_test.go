package routing_test

import (
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

func TestMergeTakesTheLaterOfEachPartInEitherOrder(t *testing.T) {
	cooling := func(since, until time.Duration) routing.Health {
		return routing.Health{Cooldown: quota.Cooldown{Since: at(since), Until: at(until)}}
	}
	read := func(percent float64, when time.Duration) routing.Health {
		return routing.Health{Scopes: []routing.Scope{{Name: routing.Shared, Windows: quota.Windows{weekly(percent, day)}, ObservedAt: at(when)}}}
	}
	denied := func(c quota.Cooldown) routing.Health {
		return routing.Health{Models: map[string]routing.ModelHealth{model: {Denied: c}}}
	}
	usage := func(h routing.Health) float64 { return h.Scope(routing.Shared).Windows[0].UsedPercent }
	now := at(time.Minute)
	for name, c := range map[string]struct {
		a, b routing.Health
		want func(routing.Health) bool
	}{
		"a resume": {routing.Health{Paused: true, Decided: at(1)}, routing.Health{Decided: at(2)},
			func(h routing.Health) bool { return !h.Paused }},
		"a pause outlasts a pin": {routing.Health{Paused: true, Decided: at(1)}, routing.Health{Pinned: true, PinDecided: at(2)},
			func(h routing.Health) bool { return h.Paused && h.Pinned }},
		"a refusal shortens no cooldown": {cooling(0, time.Hour), cooling(time.Second, 2*time.Minute),
			func(h routing.Health) bool { return h.Cooldown.Until.Equal(at(time.Hour)) }},
		"a cooldown that was ended": {cooling(0, time.Hour), routing.Health{Cooldown: quota.Cooldown{Since: at(1)}},
			func(h routing.Health) bool { return !h.Cooldown.Active(now) }},
		"a reading":                 {read(50, 0), read(10, 1), func(h routing.Health) bool { return usage(h) == 10 }},
		"a reading from the future": {read(50, day), read(10, 1), func(h routing.Health) bool { return usage(h) == 10 }},
		"a denied model": {routing.Health{}, denied(quota.Cooldown{Since: at(0), Until: at(day)}),
			func(h routing.Health) bool { return h.Models[model].Denied.Active(now) }},
	} {
		for _, order := range [][]routing.Health{{c.a, c.b}, {c.b, c.a}} {
			var h routing.Health
			h.Merge(order[0], now)
			if h.Merge(order[1], now); !c.want(h) {
				t.Errorf("%s: %+v", name, h)
			}
			if h.Merge(c.a, now) || h.Merge(c.b, now) {
				t.Errorf("%s: old news counts as a change", name)
			}
		}
	}
}

func TestOfTwoPinsTheLaterHolds(t *testing.T) {
	for want, when := range map[string]time.Duration{"a": -time.Second, "b": time.Second} {
		r := newRig(t, routing.Quota, "a", "b")
		r.apply("a", routing.Pin)
		r.Merge("b", routing.Health{Pinned: true, PinDecided: r.now.Add(when)}, r.now)
		for _, a := range r.Snapshot().Accounts {
			if a.Pinned != (a.ID == want) {
				t.Errorf("%s is pinned: %v; want %s alone", a.ID, a.Pinned, want)
			}
		}
	}
}

func TestADecisionOutranksOneFromAClockThatRunsAhead(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	theirs := routing.Health{Paused: true, Decided: r.now.Add(time.Hour)}
	r.Merge("a", theirs, r.now)
	r.wantStatus(model, routing.Paused)
	r.apply("a", routing.Resume)
	r.Merge("a", theirs, r.now)
	r.wantStatus(model, routing.Ready)
}
