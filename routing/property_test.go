package routing_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

// TestMain fixes rapid's seed, unless the command line names another.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "1000") != nil {
		os.Exit(2)
	}
	m.Run()
}

// A fact is a trait, with what it means for a request in the shared scope. The
// tests judge by these labels, and never ask the code under test.
type fact struct {
	trait trait
	bars  bool // the account must not serve
	trial bool // but it may be tested when nobody else can serve
}

func facts() []fact {
	cooldown := func(since, until time.Duration) quota.Cooldown {
		return quota.Cooldown{Since: at(since), Until: at(until)}
	}
	limited := func(name string) trait {
		return func(a *routing.Account) {
			if a.Models == nil {
				a.Models = map[string]routing.ModelHealth{}
			}
			a.Models[name] = routing.ModelHealth{Cooldown: cooldown(0, day)}
		}
	}
	reserveSpent := func(a *routing.Account) {
		a.Scopes = append(a.Scopes, routing.Scope{Name: "reserve", Windows: quota.Windows{weekly(100, day)}, Cooldown: cooldown(0, day)})
	}
	// Where two facts set one field, the barring one comes later and wins.
	return []fact{
		{trait: used(10)}, {trait: used(85)}, {trait: with(short(100, time.Hour), weekly(40, day))}, {trait: and(capAt(90), used(89))},
		{trait: pinned}, {trait: overflow}, {trait: lacking}, {trait: busy}, {trait: backoff}, {trait: priority(5)}, {trait: priority(-5)},
		{trait: throttled(-time.Second)}, {trait: limited("gpt-sibling")}, {trait: reserveSpent},
		{trait: func(a *routing.Account) { a.Scopes[0].Cooldown = cooldown(-time.Hour, day) }, bars: true, trial: true},
		{trait: paused, bars: true}, {trait: free, bars: true}, {trait: loggedOut, bars: true}, {trait: foreign, bars: true},
		{trait: throttled(time.Second), bars: true}, {trait: throttled(time.Hour), bars: true}, {trait: spent(day), bars: true},
		{trait: overBudget, bars: true}, {trait: and(capAt(90), with(short(90, time.Hour))), bars: true}, {trait: limited(model), bars: true},
	}
}

// A situation is a random call of Select, with who may serve it.
type situation struct {
	snapshot       routing.Snapshot
	request        routing.Request
	able, testable []string
}

func drawSituation(t *rapid.T) situation {
	ids := []string{"a", "b", "c", "d", "e"}[:rapid.IntRange(1, 5).Draw(t, "accounts")]
	anyone := rapid.SampledFrom(append([]string{""}, ids...))
	some := rapid.SliceOfN(rapid.SampledFrom(ids), 0, 2)
	locked := rapid.Bool().Draw(t, "locked")
	s := situation{
		snapshot: routing.Snapshot{
			Policy: policy(rapid.SampledFrom(strategies()).Draw(t, "strategy")),
			Bound:  anyone.Draw(t, "bound"),
			Cursor: routing.Cursor{Account: anyone.Draw(t, "cursor"), Placed: rapid.IntRange(0, 2).Draw(t, "placed")},
		},
		request: routing.Request{Model: model, Tried: some.Draw(t, "tried"), Explain: true, Locked: func() bool { return locked }},
	}
	s.snapshot.CacheAffinity = rapid.Bool().Draw(t, "cache affinity")
	allowed := ids
	switch rapid.IntRange(0, 4).Draw(t, "restriction") {
	case 3:
		s.request.Only = rapid.SampledFrom(ids).Draw(t, "only")
		allowed = []string{s.request.Only}
	case 4:
		s.request.Allowed = append(some.Draw(t, "allowed"), "gone")
		allowed = s.request.Allowed
	}

	var traits []trait
	for _, id := range ids {
		f := drawFacts(t)
		traits = append(traits, f.trait)
		switch {
		case !slices.Contains(allowed, id) || slices.Contains(s.request.Tried, id):
		case !f.bars:
			s.able = append(s.able, id)
		case f.trial:
			s.testable = append(s.testable, id)
		}
	}
	s.snapshot.Accounts = accounts(traits...)
	return s
}

func drawFacts(t *rapid.T) fact {
	all := facts()
	picks := rapid.SliceOfN(rapid.IntRange(0, len(all)-1), 0, 4).Draw(t, "facts")
	slices.Sort(picks)
	sum := fact{trait: plain, trial: true}
	for _, i := range picks {
		f := all[i]
		sum = fact{trait: and(sum.trait, f.trait), bars: sum.bars || f.bars, trial: sum.trial && f.bars == f.trial}
	}
	return sum
}

func TestAnAccountThatIsOutIsNeverChosen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSituation(t)
		d := routing.Select(s.snapshot, s.request, at(0))
		allowed := slices.Contains(s.able, d.Account)
		switch {
		case d.Account == "":
			allowed = true
		case d.Trial:
			allowed = len(s.able) == 0 && slices.Contains(s.testable, d.Account)
		case !d.Until.IsZero(): // no choice yet, only a wait
			allowed = d.Account == s.snapshot.Bound && d.Until.Equal(at(time.Second))
		}
		if !allowed {
			t.Fatalf("got %+v, but only %v can serve", d, s.able)
		}
	})
}

func TestSomebodyIsChosenWheneverSomebodyCanServe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSituation(t)
		d := routing.Select(s.snapshot, s.request, at(0))
		if d.Account == "" && len(s.able)+len(s.testable) > 0 {
			t.Fatalf("nobody was chosen of %v and %v", s.able, s.testable)
		}
		for _, v := range d.Verdicts {
			if v.Eligible != slices.Contains(s.able, v.Account) {
				t.Fatalf("got %+v, but %v can serve", v, s.able)
			}
		}
	})
}

// Two pools get the same traffic in one scope, and one of them also gets traffic
// in the other. Throttles and back-off are left out of that, as they are account-wide.
func TestOneScopeNeverChangesAnother(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		strategy := rapid.SampledFrom(strategies()).Draw(rt, "strategy")
		quiet, noisy := newRig(t, strategy, "a", "b", "c"), newRig(t, strategy, "a", "b", "c")
		models := rapid.Permutation([]string{model, reserveModel}).Draw(rt, "watched, noise")
		for range rapid.IntRange(1, 20).Draw(rt, "steps") {
			drawStep(rt, models[1])(noisy)
			step := drawStep(rt, models[0])
			if want, got := step(quiet), step(noisy); want.Account != got.Account || want.Reason != got.Reason || !want.Until.Equal(got.Until) {
				rt.Fatal(cmp.Diff(want, got))
			}
			pause := rapid.SampledFrom([]time.Duration{time.Second, recheck, time.Hour, day}).Draw(rt, "pause")
			quiet.wait(pause)
			noisy.wait(pause)
		}
	})
}

// drawStep makes a turn for a model, perhaps followed by a poll of its scope.
func drawStep(t *rapid.T, name string) func(*rig) routing.Decision {
	request := in(rapid.SampledFrom([]string{"", "t", "u"}).Draw(t, "thread"))
	request.Model = name
	percent := rapid.SampledFrom([]float64{0, 40, 90, 100}).Draw(t, "percent")
	refused, polled := rapid.Bool().Draw(t, "refused"), rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "polled")
	return func(r *rig) routing.Decision {
		window := weekly(percent, r.now.Sub(at(0))+day)
		lease, d := r.Acquire(request, r.now)
		if lease != nil {
			outcome := success()
			if refused {
				outcome = refusal(quota.Refusal{UsageLimit: true, ResetsAt: window.ResetsAt})
			}
			lease.Observe(reading("", window), r.now)
			lease.Done(outcome, r.now)
		}
		r.Polled(polled, reading(map[string]string{reserveModel: reserveModel}[name], window), r.now, r.now)
		return d
	}
}
