package routing_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

func (r *rig) fail(times int) {
	r.t.Helper()
	for range times {
		r.turn(only("a", model), "a", failure())
	}
}

func TestBackOffGrowsUntilASuccess(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	wantBackoff := func(want time.Duration) {
		t.Helper()
		r.fail(3)
		if got := r.standing(model).Until.Sub(r.now); got != want {
			t.Fatalf("backs off for %v, want %v", got, want)
		}
		r.wait(want)
		r.wantStatus(model, routing.Ready)
	}
	for _, want := range []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute, 30 * time.Minute} {
		wantBackoff(want)
	}
	r.turn(in(""), "a", success())
	wantBackoff(30 * time.Second)
}

func TestScatteredFailuresAreNoStreak(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	r.fail(2)
	r.turn(in(""), "a", success())
	r.fail(2)
	r.wait(5 * time.Minute)
	r.fail(2)
	r.wantStatus(model, routing.Ready)
}

func TestALateFailureDoesNotLengthenABackOff(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	early := r.begin(in(""), "a")
	r.wait(time.Second)
	r.fail(3)
	r.wait(time.Minute)
	early.Done(failure(), r.now)
	r.wantStatus(model, routing.Ready)
}

func TestAJumpOfTheClockLocksNobodyOut(t *testing.T) {
	troubles := map[string]func(*rig){
		"throttle": func(r *rig) { r.turn(in(""), "a", refusal(quota.Refusal{RetryAfter: time.Hour})) },
		"limit":    func(r *rig) { r.turn(in(""), "a", limitUntil(day)) },
		"back-off": func(r *rig) { r.fail(3) },
		"denial":   func(r *rig) { r.turn(in(""), "a", routing.Outcome{Class: routing.Denied, LacksModel: true}) },
		"budget":   func(r *rig) { r.SetOverBudget("a", at(time.Hour)) },
	}
	for name, trouble := range troubles {
		for _, jump := range []time.Duration{-400 * day, -2 * day, 2 * day, 400 * day} {
			t.Run(fmt.Sprint(name, " ", jump), func(t *testing.T) {
				r := newRig(t, routing.Quota, "a", "b")
				trouble(r)
				r.wantPlacements(model, "b")
				r.wait(jump)
				r.wantPlacements(model, "a")
			})
		}
	}
}

func TestAReadingFromTheFutureIsPolledAndReplaced(t *testing.T) {
	r := newRig(t, routing.Quota)
	p := policy(routing.Quota)
	r.Configure(p, []routing.Member{{ID: "a", MaxUsagePercent: 90}})
	r.observe("a", model, reading("", weekly(95, day)))
	r.wait(-400 * day)
	if !p.WantsPoll(r.first(), r.now) {
		t.Fatal("it is not polled")
	}
	r.Polled("a", reading("", weekly(5, -399*day)), r.now, r.now)
	r.wantStatus(model, routing.Ready)
}

// Go compares two times by their monotonic readings if both have one, and those
// stand still in sleep. A time prints its reading as "m=".
func TestNoKeptTimeStandsStillWhileALaptopSleeps(t *testing.T) {
	r := newRig(t, routing.Quota, "a", "b")
	r.now = time.Now()
	report := quota.FromEvent([]byte(`{"rate_limits":{"primary":{"used_percent":100,"reset_after_seconds":60}}}`), r.now)
	r.observe("a", model, report)
	r.Polled("b", report, r.now, r.now)
	r.turn(in("t"), "a", success())
	r.turn(in("t"), "a", routing.Outcome{Class: routing.Denied, LacksModel: true})
	r.begin(in("t"), "b").Serving(r.now)
	r.fail(3)
	r.turn(only("a", model), "a", refusal(quota.Refusal{RetryAfter: time.Hour, Report: report}))
	r.SetOverBudget("a", r.now.Add(time.Hour))
	r.apply("b", routing.Pin)

	s := r.Snapshot()
	if kept := fmt.Sprint(*s.Accounts[0], *s.Accounts[1], *r.threads.All()[0]); strings.Contains(kept, " m=") {
		t.Errorf("a monotonic reading is kept in %s", kept)
	}
}
