package routing_test

import (
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/routing"
)

func TestAnOvertakenAnswerNeverLowersUsage(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	slow := r.begin(only("a", model), "a")
	r.wait(time.Second)
	r.observe("a", model, reading("", short(10, time.Hour), weekly(60, day)))
	r.wait(time.Second)
	later := r.begin(only("a", model), "a")
	r.wait(time.Second)

	slow.Observe(reading("", short(11, time.Hour), weekly(40, day)), r.now)
	r.wantWindows(routing.Shared, "[short 11][weekly 60]")
	later.Observe(reading("", short(0, time.Hour), weekly(0, day)), r.now)
	r.wantWindows(routing.Shared, "[short 0][weekly 0]")
}

func TestNewsIsLateEvenIfItsCallerReadTheClockFirst(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	slow, clockRead := r.begin(only("a", model), "a"), at(time.Second)
	r.wait(time.Second + time.Millisecond)
	r.observe("a", model, reading("", weekly(60, day)))
	r.turn(only("a", model), "a", limitUntil(time.Hour))

	slow.Observe(reading("", weekly(40, day)), clockRead)
	r.Polled("a", reading("", weekly(40, day)), at(0), clockRead)
	r.wantWindows(routing.Shared, "[weekly 60]")
	r.wantStatus(model, routing.Cooling)
}
