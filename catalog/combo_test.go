package catalog_test

import (
	"strings"
	"testing"

	"github.com/ocxproxy/ocx-proxy/catalog"
	"github.com/ocxproxy/ocx-proxy/combos"
)

// combo makes combo/c of targets such as "hub/big"; a bare name is native.
func combo(targets ...string) catalog.Combo {
	c := catalog.Combo{Combo: combos.Combo{Name: "c"}}
	for _, target := range targets {
		provider, model, ok := strings.Cut(target, "/")
		if !ok {
			provider, model = "openai", target
		}
		c.Targets = append(c.Targets, combos.Target{Provider: provider, Model: model})
	}
	return c
}

func withCombo(t *testing.T, c catalog.Combo) *catalog.Catalog {
	t.Helper()
	return build(t, catalog.Inputs{
		Native: append(natives(),
			native("small", fields{"context_window": 150_000, "supports_telepathy": false, "service_tiers": nil}),
			native("direct", fields{"tool_mode": "direct"})),
		Providers: hub(
			catalog.Model{ID: "v/big", ContextWindow: 300_000, EffectiveContextWindow: 100_000, Efforts: []string{"max", "medium", "ultra"}},
			catalog.Model{ID: "plain", ContextWindow: 9000, Efforts: []string{}, Unlisted: true},
			catalog.Model{ID: "vague", ContextWindow: 9000, Unlisted: true},
			catalog.Model{ID: "ears", ContextWindow: 9000, Modalities: []string{"audio"}, Unlisted: true}),
		Combos: []catalog.Combo{c},
	})
}

func TestAComboOfLiteTargetsIsLiteWithWhatTheyShare(t *testing.T) {
	expectRow(t, withCombo(t, combo("lite", "small")), "combo/c", fields{
		"use_responses_lite": true, "tool_mode": "code_mode_only", "comp_hash": "7", "experimental_supported_tools": []string{"clock"},
		"context_window": 150_000, "max_context_window": 800_000, "effective_context_window_percent": 95, "auto_compact_token_limit": 135_000,
		"supports_telepathy": false, "support_verbosity": true, "service_tiers": nil, "upgrade": nil, "default_reasoning_level": "low",
	})
}

func TestAMixedComboIsClassicWithTheSmallestLimits(t *testing.T) {
	for _, spelling := range []string{"hub/v/big", "hub/v-big"} {
		c := combo("lite", spelling)
		c.DefaultEffort = "xhigh"
		expectRow(t, withCombo(t, c), "combo/c", fields{
			"use_responses_lite": false, "tool_mode": nil, "comp_hash": nil, "support_verbosity": false, "input_modalities": []string{"text"},
			"context_window": 200_000, "max_context_window": 300_000, "effective_context_window_percent": 49, "auto_compact_token_limit": 99_000,
			"supported_reasoning_levels": levels("medium", "max"), "default_reasoning_level": "medium",
		})
	}
}

func TestLiteTargetsThatDifferInToolModeMakeAClassicCombo(t *testing.T) {
	expectRow(t, withCombo(t, combo("lite", "direct")), "combo/c", fields{"use_responses_lite": false, "tool_mode": nil})
}

func TestComboEffortsFollowTheEffortMode(t *testing.T) {
	all := levels("low", "medium", "high", "max")
	for _, test := range []struct {
		second   string
		adaptive bool
		want     []fields
	}{
		{"hub/plain", false, levels()},
		{"hub/plain", true, all},
		{"hub/vague", false, all},
	} {
		c := combo("lite", test.second)
		c.Adaptive = test.adaptive
		expectRow(t, withCombo(t, c), "combo/c", fields{"supported_reasoning_levels": test.want})
	}
}

func TestAComboWithoutARowIsReportedWithTheReason(t *testing.T) {
	for reason, c := range map[string]catalog.Combo{
		"declare it under providers.hub.models": combo("lite", "hub/typo"),
		"no input modality in common":           combo("lite", "hub/ears"),
		"no targets":                            combo(),
	} {
		built := withCombo(t, c)
		expectSlugs(t, built, "lite", "classic", "small", "direct", "hub/v-big")
		if o := built.Omissions; len(o) != 1 || o[0].Combo != "c" || !strings.Contains(o[0].Reason, reason) {
			t.Errorf("got %v, want %q", o, reason)
		}
	}
}

func TestAnAliasHasARowAndTakesANativeOneOnlyIfAllowed(t *testing.T) {
	c := combo("classic", "hub/vague")
	c.Alias = "daily"
	expectRow(t, withCombo(t, c), "daily", fields{"context_window": 9000, "display_name": "daily"})

	c.Alias = "classic"
	built := withCombo(t, c)
	expectRow(t, built, "classic", fields{"context_window": 200_000})
	expectWarnings(t, built, "set combos.c.native_alias: true")

	c.NativeAlias = true
	built = withCombo(t, c)
	expectSlugs(t, built, "lite", "classic", "small", "direct", "combo/c", "hub/v-big")
	expectRow(t, built, "classic", fields{"context_window": 9000, "priority": 9})
	if target := built.Models[1]; target.Slug != "classic" || target.ContextWindow != 200_000 {
		t.Errorf("the real model is lost: %+v", target)
	}
}
