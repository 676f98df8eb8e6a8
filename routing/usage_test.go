package routing_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

// poll gives account a the rate_limit of a usage body.
func (r *rig) poll(limit string) {
	r.t.Helper()
	report, err := quota.FromUsage([]byte(`{"rate_limit":`+limit+`}`), r.now)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Polled("a", report, r.now, r.now)
}

func (r *rig) wantWindows(scope, want string) {
	r.t.Helper()
	var got strings.Builder
	for _, w := range r.first().Scope(scope).Windows {
		fmt.Fprintf(&got, "[%s %v]", w.Name, w.UsedPercent)
	}
	if got.String() != want {
		r.t.Errorf("%s has %s, want %s", scope, &got, want)
	}
}

func TestAPollLeavesNoOldWindowBehind(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	r.poll(`{"primary_window":{"used_percent":1,"limit_window_seconds":18000},"secondary_window":{"used_percent":2,"limit_window_seconds":604800}}`)
	r.wantWindows(routing.Shared, "[short 1][weekly 2]")
	r.poll(`{"primary_window":{"used_percent":3,"limit_window_seconds":604800},"secondary_window":null}`)
	r.wantWindows(routing.Shared, "[weekly 3]")
	r.poll(`{"primary_window":{"used_percent":4,"limit_window_seconds":2628000}}`)
	r.wantWindows(routing.Shared, "[monthly 4]")
}

func TestHeadersKeepAWindowThatTheyOmitUntilItResets(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	r.observe("a", model, reading("", short(1, time.Hour), weekly(2, day)))
	r.observe("a", model, reading("", weekly(3, day)))
	r.wantWindows(routing.Shared, "[short 1][weekly 3]")
	r.wait(time.Hour)
	r.observe("a", model, reading("", weekly(4, day)))
	r.wantWindows(routing.Shared, "[weekly 4]")
}

func TestAReadingGoesToTheScopeOfItsRequest(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	both := quota.Report{Limits: []quota.Limit{{Windows: quota.Windows{weekly(1, day)}}, {Name: reserveModel, Windows: quota.Windows{weekly(2, day)}}}}
	r.observe("a", reserveModel, both)
	r.wantWindows("reserve", "[weekly 2]")
	r.wantWindows(routing.Shared, "")
	r.observe("a", reserveModel, reading("", weekly(3, day)))
	r.observe("a", model, both)
	r.wantWindows("reserve", "[weekly 3]")
	r.wantWindows(routing.Shared, "[weekly 1]")
}

func TestAnAccountThatIsAllowedWithoutWindowsServes(t *testing.T) {
	r := newRig(t, routing.Quota)
	r.Configure(policy(routing.Quota), []routing.Member{{ID: "a", MaxUsagePercent: 50}})
	r.turn(in(""), "a", limitUntil(day))
	r.wait(time.Second)
	r.poll(`{"allowed":true,"primary_window":null,"secondary_window":null}`)
	r.begin(in(""), "a")
}

func TestOnlyALaterPollThatShowsRoomEndsACooldown(t *testing.T) {
	room := reading("", weekly(99, day))
	modelLimit := refusal(quota.Refusal{UsageLimit: true, ResetsAt: at(day), Report: quota.Report{Active: model}})
	tests := []struct {
		name, model string
		outcome     routing.Outcome
		report      quota.Report
		began       time.Duration
		want        routing.Status
	}{
		{"room", model, limitUntil(day), room, time.Second, routing.Ready},
		{"begun before", model, limitUntil(day), room, -time.Second, routing.Cooling},
		{"still full", model, limitUntil(day), reading("", short(100, time.Hour), weekly(5, day)), time.Second, routing.Cooling},
		{"not allowed", model, limitUntil(day), quota.Report{Limits: []quota.Limit{{Denied: true}}}, time.Second, routing.Cooling},
		{"a throttle", model, refusal(quota.Refusal{RetryAfter: time.Hour}), room, time.Second, routing.Cooling},
		{"another scope", reserveModel, limitUntil(day), room, time.Second, routing.Cooling},
		{"its own scope", reserveModel, limitUntil(day), reading(reserveModel, weekly(0, day)), time.Second, routing.Ready},
		{"not the model's limit", model, modelLimit, room, time.Second, routing.Cooling},
		{"the model's limit", model, modelLimit, reading(model, weekly(0, day)), time.Second, routing.Ready},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t, routing.Quota, "a")
			r.turn(only("a", test.model), "a", test.outcome)
			r.wait(2 * time.Second)
			r.Polled("a", test.report, at(test.began), r.now)
			r.wantStatus(test.model, test.want)
		})
	}
}

func TestASlowPollDoesNotReplaceANewerReading(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	r.observe("a", model, reading("", weekly(60, day)))
	r.Polled("a", reading("", weekly(50, day)), at(-time.Second), at(time.Second))
	r.wantWindows(routing.Shared, "[weekly 60]")
}

func TestAnAccountIsPolledWhenStaleOrCooling(t *testing.T) {
	r, p := newRig(t, routing.Quota, "a"), policy(routing.Quota)
	for i, step := range []struct {
		do   func()
		want bool
	}{
		{func() {}, true},
		{func() { r.poll(`{}`) }, false},
		{func() { r.wait(recheck) }, true},
		{func() { r.observe("a", model, reading("", weekly(5, day))) }, false},
		{func() { r.turn(in(""), "a", limitUntil(day)) }, true},
	} {
		if step.do(); p.WantsPoll(r.first(), r.now) != step.want {
			t.Errorf("step %d: want %v", i, step.want)
		}
	}
}

func TestThePoolsUsageIsThatOfItsRoomiestAccount(t *testing.T) {
	r := newRig(t, routing.Quota, "a", "b", "c")
	r.observe("a", model, reading("", weekly(1, time.Minute)))
	r.observe("b", model, reading("", weekly(90, day)))
	r.observe("c", model, reading("", short(99, -time.Hour), weekly(30, 2*day)))
	r.apply("a", routing.Pause)
	if diff := cmp.Diff(quota.Windows{{Name: quota.Short, Minutes: 300}, weekly(30, 2*day)}, r.Usage(in(""), r.now)); diff != "" {
		t.Error(diff)
	}
	if got := r.NextReset(in(""), r.now); !got.Equal(at(day)) {
		t.Errorf("the next reset is %v, want b's", got)
	}
}
