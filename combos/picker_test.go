package combos_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/combos"
)

// scene is a combo whose targets are the models A, B, C and so on.
type scene struct {
	picker *combos.Picker
	combo  combos.Combo
	now    time.Time
	out    string // the models that no account can serve
	resets map[string]time.Time
}

func newScene(strategy string, weights ...int) *scene {
	s := &scene{picker: combos.NewPicker(1), combo: combos.Combo{Name: "c", Strategy: strategy}, now: time.Unix(1e9, 0)}
	for i, weight := range weights {
		s.combo.Targets = append(s.combo.Targets, combos.Target{Provider: "p", Model: "ABCD"[i : i+1], Weight: weight})
	}
	return s
}

func on(model string) combos.Target { return combos.Target{Provider: "p", Model: model} }

func (s *scene) standing(t combos.Target) combos.Standing {
	return combos.Standing{Available: !strings.Contains(s.out, t.Model), ResetsAt: s.resets[t.Model]}
}

func (s *scene) order(current string) (models string) {
	for _, t := range s.picker.Order(s.combo, on(current), s.standing, s.now) {
		models += t.Model
	}
	return models
}

// place starts n threads and returns their targets.
func (s *scene) place(n int) (models string) {
	for range n {
		models += s.picker.Place(s.combo, combos.Target{}, s.standing, s.now)[0].Model
	}
	return models
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFailoverReturnsToAnEarlierTarget(t *testing.T) {
	s := newScene("failover", 1, 1, 1)
	s.out = "A"
	expect(t, s.order("B"), "BCA")
	s.out = ""
	expect(t, s.order("B"), "ABC")
}

func TestACoolingTargetWaitsAMinuteButComesBeforeAnUnavailableOne(t *testing.T) {
	s := newScene("failover", 1, 1, 1)
	s.out = "A"
	s.picker.Cool(s.combo, on("B"), s.now)
	s.now = s.now.Add(59 * time.Second)
	expect(t, s.order(""), "CBA")
	s.now = s.now.Add(time.Second)
	expect(t, s.order(""), "BCA")
}

func TestACooldownSurvivesNewWeightsAndBelongsToOneCombo(t *testing.T) {
	s := newScene("failover", 1, 1)
	s.picker.Cool(s.combo, s.combo.Targets[0], s.now)
	s.combo.Targets[0].Weight = 5
	expect(t, s.order(""), "BA")
	s.combo.Name = "another"
	expect(t, s.order(""), "AB")
}

func TestRoundRobinIsSmoothAndWeighted(t *testing.T) {
	expect(t, newScene("round-robin", 2, 1).place(6), "ABAABA")
	expect(t, newScene("round-robin", 5, 1, 1).place(7), "AABACAA")
	expect(t, newScene("round-robin", 0, 0).place(4), "ABAB")
}

func TestRoundRobinStaysForTheStickyLimitWhileTheTargetServes(t *testing.T) {
	s := newScene("round-robin", 2, 1)
	s.combo.StickyLimit = 2
	expect(t, s.place(9), "AABBAAAAB")
	s.out = "B"
	expect(t, s.place(1), "A")
}

func TestRoundRobinDoesNotFloodATargetThatReturns(t *testing.T) {
	s := newScene("round-robin", 1, 1, 1)
	s.out = "A"
	expect(t, s.place(6), "BCBCBC")
	s.out = ""
	expect(t, s.place(6), "ABCABC")
}

func TestRandomFollowsTheWeightsOfAvailableTargets(t *testing.T) {
	s := newScene("random", 3, 1, 50)
	s.out = "C"
	placed := s.place(4000)
	if a := strings.Count(placed, "A"); a < 2850 || a > 3150 || strings.Contains(placed, "C") {
		t.Errorf("A got %d of 4000 and C got %d; want about 3000 and none", a, strings.Count(placed, "C"))
	}
}

func TestLeastUsedCatchesUp(t *testing.T) {
	s := newScene("least-used", 1, 1)
	s.out = "B"
	expect(t, s.place(3), "AAA")
	s.out = ""
	expect(t, s.place(5), "BBBAB")
}

func TestResetWindowPrefersTheSoonestKnownReset(t *testing.T) {
	s := newScene("reset-window", 1, 1, 1, 1)
	s.resets = map[string]time.Time{"B": s.now.Add(-time.Hour), "C": s.now.Add(2 * time.Hour), "D": s.now.Add(time.Hour)}
	expect(t, s.order(""), "DCAB")
}

func TestStrategiesPlaceThreadsNotRequests(t *testing.T) {
	for _, strategy := range []string{"round-robin", "random", "least-used", "reset-window"} {
		t.Run(strategy, func(t *testing.T) {
			s, untouched := newScene(strategy, 3, 2, 1), newScene(strategy, 3, 2, 1)
			for range 12 {
				expect(t, s.picker.Place(s.combo, on("C"), s.standing, s.now)[0].Model, "C")
				foretold := s.order("")[:1]
				expect(t, s.place(1), foretold)
				expect(t, untouched.place(1), foretold)
			}
			s.out = "C"
			expect(t, s.order("C")[2:], "C")
		})
	}
}

func TestConcurrentPlacementsKeepTheShares(t *testing.T) {
	s := newScene("round-robin", 3, 1)
	placed := make([]string, 8)
	var group sync.WaitGroup
	for i := range placed {
		group.Go(func() { placed[i] = s.place(50) })
	}
	group.Wait()
	if a := strings.Count(strings.Join(placed, ""), "A"); a != 300 {
		t.Errorf("A got %d of 400, want 300", a)
	}
}
