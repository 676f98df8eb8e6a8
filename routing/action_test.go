package routing_test

import (
	"errors"
	"testing"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

func TestThePoolHasOnePin(t *testing.T) {
	r := newRig(t, routing.Quota, "a", "b", "c")
	r.apply("b", routing.Pin)
	r.apply("c", routing.Pin)
	r.wantPlacements(model, "c")
	r.apply("c", routing.Unpin)
	r.wantPlacements(model, "a")
}

func TestClearCooldownEndsEveryKind(t *testing.T) {
	r := newRig(t, routing.Quota, "a", "b")
	outcomes := []routing.Outcome{
		failure(), failure(), failure(), limitUntil(day), refusal(quota.Refusal{}), {Class: routing.Denied, LacksModel: true},
		refusal(quota.Refusal{UsageLimit: true, ResetsAt: at(day), Report: quota.Report{Active: model}}),
	}
	var leases []*routing.Lease
	for range outcomes {
		leases = append(leases, r.begin(only("a", model), "a"))
	}
	for i, lease := range leases {
		lease.Done(outcomes[i], r.now)
	}
	r.wantPlacements(model, "b")
	r.apply("a", routing.ClearCooldown)
	r.wantPlacements(model, "a")
}

func TestAnOwnerMovesAndReleasesAThread(t *testing.T) {
	r := newRig(t, routing.Quota, "a", "b")
	r.turn(in("t"), "a", success())
	if err := r.Move(in("t").Thread, "b", r.now); err != nil || r.binding().MoveCount != 1 {
		t.Fatalf("got %+v, %v", r.binding(), err)
	}
	r.turn(in("t"), "b", success())
	if err := r.Release(in("t").Thread, r.now); err != nil {
		t.Fatal(err)
	}
	r.turn(in("t"), "a", success())
}

func TestAnActionOnNothingSaysWhatIsMissing(t *testing.T) {
	r := newRig(t, routing.Quota, "a")
	for i, test := range []struct{ got, want error }{
		{r.Apply("z", routing.Pause, r.now), routing.ErrNoAccount},
		{r.Apply("a", "dance", r.now), routing.ErrNoAction},
		{r.Move(in("t").Thread, "z", r.now), routing.ErrNoAccount},
		{r.Move(in("t").Thread, "a", r.now), routing.ErrNoThread},
		{r.Release(in("t").Thread, r.now), routing.ErrNoThread},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("case %d: got %v, want %v", i, test.got, test.want)
		}
	}
}
