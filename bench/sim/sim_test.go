package sim

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestNoStrategyExceedsTheBound(t *testing.T) {
	for seed := range uint64(3) {
		for _, s := range []scenario{{1, 3}, {2, 0.7}, {2, 1.5}, {5, 1}} {
			w := newWorld(s, 1, seed)
			bound := w.bound()
			for _, strategy := range strategies() {
				if served := w.play(strategy, 80).served; served <= 0 || served > bound || bound > w.demand() {
					t.Errorf("%v, seed %d, %s: served %d, bound %d, demand %d", s, seed, strategy, served, bound, w.demand())
				}
			}
		}
	}
}

func TestTheBoundKnowsTheFutureAndKeepsToTheWindows(t *testing.T) {
	fresh := plan{short: allowance{size: 10, length: shortLength}, weekly: allowance{size: 15, length: week}}
	ending := fresh
	ending.weekly = allowance{size: 20, length: week, phase: week / 2} // 10 is left, and it resets in midweek
	tests := []struct {
		name  string
		plans []plan
		turns []turn
		want  int64
	}{
		{"the short window binds", []plan{fresh}, []turn{{work: 99}}, 10},
		{"the weekly one binds", []plan{fresh}, []turn{{work: 99}, {at: day, work: 99}}, 15},
		{"what expires goes first", []plan{fresh, ending}, []turn{{work: 10}, {at: 4 * day, work: 20}, {at: 5*day + time.Hour, work: 20}}, 45},
	}
	for _, test := range tests {
		if got := (&world{length: week, plans: test.plans, turns: test.turns}).bound(); got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, got, test.want)
		}
	}
}

func TestOneSeedGivesOneTable(t *testing.T) {
	var first, second strings.Builder
	for _, out := range []io.Writer{&first, &second} {
		if err := Run(strings.Fields("-accounts 2 -demand 1.5 -weeks 1 -seeds 1"), out); err != nil {
			t.Fatal(err)
		}
	}
	if first.String() != second.String() || !strings.Contains(first.String(), "| pace") {
		t.Errorf("got\n%s\nand\n%s", &first, &second)
	}
}

func TestABadArgumentIsNamed(t *testing.T) {
	for _, args := range []string{"-seeds 0", "-weeks -1", "-demand NaN", "-accounts -2", "-threshold 101", "-speed 1", "extra"} {
		words := strings.Fields(args)
		if err := Run(words, io.Discard); err == nil || !strings.Contains(err.Error(), words[0]) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
