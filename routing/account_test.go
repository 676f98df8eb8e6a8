package routing_test

import (
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

func TestAStandingSaysWhyAndUntilWhen(t *testing.T) {
	tests := []struct {
		name      string
		account   trait
		status    routing.Status
		until     time.Duration
		exhausted bool
	}{
		{"nothing known", plain, routing.Ready, 0, false},
		{"full is not out", used(100), routing.Ready, 0, false},
		{"paused", and(paused, spent(day)), routing.Paused, 0, false},
		{"excluded", free, routing.Excluded, 0, false},
		{"upgraded since the login", and(free, func(a *routing.Account) { a.ReportedPlan = "plus" }), routing.Ready, 0, false},
		{"logged out", loggedOut, routing.NeedsLogin, 0, false},
		{"throttled", throttled(time.Minute), routing.Cooling, time.Minute, false},
		{"spent", spent(day), routing.Cooling, day, true},
		{"the later of two ends", and(throttled(day), spent(time.Hour)), routing.Cooling, day, true},
		{"over budget", overBudget, routing.Capped, time.Hour, true},
		{"under its cap", and(capAt(90), used(89)), routing.Ready, 0, false},
		{"at its cap in any window", and(capAt(90), with(short(90, time.Hour))), routing.Capped, time.Hour, true},
		{"at its cap before a reset", and(capAt(90), with(short(90, -time.Hour))), routing.Ready, 0, false},
		{"at its cap with no reset", and(capAt(90), with(quota.Window{Name: quota.Weekly, UsedPercent: 95})), routing.Capped, recheck, true},
		{"in back-off", backoff, routing.Backoff, time.Minute, false},
	}
	p := policy(routing.Quota)
	for _, test := range tests {
		got := p.Standing(accounts(test.account)[0], routing.Shared, model, at(0))
		endsRight := got.Until.Equal(at(test.until)) || got.Until.IsZero() && test.until == 0
		if got.Status != test.status || got.Exhausted != test.exhausted || !endsRight {
			t.Errorf("%s: got %v, exhausted %v", test.name, got, got.Exhausted)
		}
	}
}
