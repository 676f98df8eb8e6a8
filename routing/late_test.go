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
