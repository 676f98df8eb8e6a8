package catalog_test

import (
	"strings"
	"testing"

	"github.com/ocxproxy/ocx-proxy/catalog"
)

func TestAProviderRowIsAClassicCloneWithItsOwnFacts(t *testing.T) {
	c := build(t, catalog.Inputs{Native: natives(), Providers: hub(catalog.Model{
		ID: "vendor/big", DisplayName: "Big", ContextWindow: 100_000, EffectiveContextWindow: 97_000, AutoCompactLimit: 99_000,
		Efforts: []string{"low", "xhigh"}, Modalities: []string{"text", "video", "image"}, VideoProcessing: "static",
	})})
	expectRow(t, c, "hub/vendor-big", fields{
		"display_name": "Big", "priority": 10, "base_instructions": "Prompt of classic.", "use_responses_lite": false,
		"context_window": 100_000, "max_context_window": 100_000, "effective_context_window_percent": 97, "auto_compact_token_limit": 90_000,
		"supported_reasoning_levels": append(levels("low"), fields{"effort": "xhigh", "description": "Reasoning effort xhigh"}),
		"default_reasoning_level":    "low", "input_modalities": []string{"text", "image"}, "video_processing": "static",
		"comp_hash": nil, "service_tiers": nil, "upgrade": nil, "available_in_plans": nil, "model_messages": nil,
	})
	expectWarnings(t, c)
}

func TestACloneOfALiteRowIsClassic(t *testing.T) {
	c := build(t, catalog.Inputs{Native: natives()[:1], Providers: hub(catalog.Model{ID: "m"})})
	expectRow(t, c, "hub/m", fields{"use_responses_lite": false, "tool_mode": nil, "experimental_supported_tools": []string{}})
}

func TestAModelThatTellsNothingGetsCautiousValuesAndOneWarning(t *testing.T) {
	c := build(t, catalog.Inputs{Native: natives(), Providers: hub(catalog.Model{ID: "a"}, catalog.Model{ID: "b"}, catalog.Model{ID: "c", Unlisted: true})})
	expectSlugs(t, c, "lite", "classic", "hub/a", "hub/b")
	expectRow(t, c, "hub/a", fields{
		"context_window": 32_000, "auto_compact_token_limit": 28_800, "input_modalities": []string{"text"},
		"supported_reasoning_levels": levels(), "default_reasoning_level": nil,
	})
	expectWarnings(t, c, "a, b is unknown and taken as 32000; set context_window under providers.hub.models")
	if r := c.Rows[2]; r.Efforts != nil || r.Modalities != nil {
		t.Errorf("a guess is reported as known: %+v", r)
	}
}

func TestWithNoNativeRowTheProjectsOwnStandsIn(t *testing.T) {
	c := build(t, catalog.Inputs{Providers: hub(catalog.Model{ID: "m"})})
	expectRow(t, c, "hub/m", fields{"apply_patch_tool_type": "freeform", "priority": 1})
	if !strings.Contains(string(c.JSON()), "You are a coding agent") {
		t.Error("the row has no instructions")
	}
}

func TestAModelKeepsItsOwnNameFromOneThatWouldBeSpelledAlike(t *testing.T) {
	c := build(t, catalog.Inputs{Providers: hub(catalog.Model{ID: "a/b", ContextWindow: 1000}, catalog.Model{ID: "a-b", ContextWindow: 2000})})
	expectSlugs(t, c, "hub/a-b")
	expectRow(t, c, "hub/a-b", fields{"context_window": 2000})
	expectWarnings(t, c, "hub/a/b is not listed")
}
