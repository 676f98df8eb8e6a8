package affinity_test

import (
	"strconv"
	"testing"

	"github.com/ocxproxy/ocx-proxy/affinity"
)

func TestAThreadHasOneBindingForEachProviderAndScope(t *testing.T) {
	var thread affinity.Thread
	thread.Bind(affinity.Binding{Provider: "openai", Scope: "shared", Account: "a"})
	thread.Bind(affinity.Binding{Provider: "openai", Scope: "reserve", Account: "b"})
	thread.Bind(affinity.Binding{Provider: "hub", Scope: "shared", Account: "c"})
	earlier := thread
	thread.Bind(affinity.Binding{Provider: "openai", Scope: "shared", Account: "d"})

	accounts := func(t affinity.Thread) string {
		return t.Binding("openai", "shared").Account + t.Binding("openai", "reserve").Account + t.Binding("hub", "shared").Account + t.Binding("hub", "reserve").Account
	}
	if accounts(thread) != "dbc" || accounts(earlier) != "abc" {
		t.Errorf("the thread has %q and its earlier version %q; want dbc and abc", accounts(thread), accounts(earlier))
	}
}

func TestABindingLapsesAfterAnIdleDay(t *testing.T) {
	b := affinity.Binding{Used: start()}
	if !b.Live(start().Add(affinity.Lapse-1)) || b.Live(start().Add(affinity.Lapse)) {
		t.Error("it does not lapse at exactly 24 hours")
	}
	if !b.Live(start().AddDate(-1, 0, 0)) {
		t.Error("it lapsed because the clock went back")
	}
}

func TestEveryMoveIsCountedAndTheLatestAreKept(t *testing.T) {
	var b affinity.Binding
	for i := range 20 {
		b.Record(affinity.Move{To: strconv.Itoa(i)})
	}
	if b.MoveCount != 20 || len(b.Moves) != 8 || b.Moves[0].To != "12" || b.Moves[7].To != "19" {
		t.Errorf("got %d moves: %v", b.MoveCount, b.Moves)
	}
}
