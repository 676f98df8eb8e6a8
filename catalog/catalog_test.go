package catalog_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ocxproxy/ocx-proxy/catalog"
)

type fields = map[string]any

// native makes a lite row; a nil value among the changes takes its key out.
func native(slug string, changes fields) json.RawMessage {
	row := fields{
		"slug": slug, "display_name": strings.ToUpper(slug), "priority": 3, "visibility": "list", "shell_type": "unified_exec",
		"supported_in_api": true, "support_verbosity": true, "truncation_policy": fields{"mode": "tokens", "limit": 900},
		"experimental_supported_tools": []string{"clock"}, "base_instructions": "Prompt of " + slug + " based on GPT-9.1.",
		"model_messages": fields{"instructions_template": "The same."}, "input_modalities": []string{"text", "image"},
		"supported_reasoning_levels": levels("low", "medium", "high", "max"), "default_reasoning_level": "low",
		"context_window": 200_000, "max_context_window": 800_000, "use_responses_lite": true, "tool_mode": "code_mode_only",
		"comp_hash": "7", "service_tiers": []fields{{"id": "priority"}}, "upgrade": fields{"model": "next"},
		"available_in_plans": []string{"pro"}, "supports_telepathy": true, "multi_agent_version": "v2",
	}
	maps.Copy(row, changes)
	maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
	raw, _ := json.Marshal(row)
	return raw
}

func levels(efforts ...string) []fields {
	list := []fields{}
	for _, effort := range efforts {
		list = append(list, fields{"effort": effort, "description": "Native " + effort})
	}
	return list
}

func natives() []json.RawMessage {
	return []json.RawMessage{
		native("lite", nil),
		native("classic", fields{"use_responses_lite": false, "tool_mode": nil, "comp_hash": "6", "priority": 9}),
	}
}

func hub(models ...catalog.Model) []catalog.Provider {
	return []catalog.Provider{{Name: "hub", Models: models}}
}

func build(t *testing.T, in catalog.Inputs) *catalog.Catalog {
	t.Helper()
	c := catalog.Build(in)
	if err := catalog.Check(c.JSON()); err != nil {
		t.Fatal(err)
	}
	return c
}

// expectRow compares some fields of a served row; nil stands for an absent one.
func expectRow(t *testing.T, c *catalog.Catalog, slug string, want fields) {
	t.Helper()
	var served struct{ Models []fields }
	if err := json.Unmarshal(c.JSON(), &served); err != nil {
		t.Fatal(err)
	}
	for _, row := range served.Models {
		if row["slug"] != slug {
			continue
		}
		for key, value := range want {
			got, _ := json.Marshal(row[key])
			if wanted, _ := json.Marshal(value); string(got) != string(wanted) {
				t.Errorf("%s of %s is %s, want %s", key, slug, got, wanted)
			}
		}
		return
	}
	t.Errorf("%s is not listed", slug)
}

func expectSlugs(t *testing.T, c *catalog.Catalog, want ...string) {
	t.Helper()
	var got []string
	for _, r := range c.Rows {
		got = append(got, r.Slug)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func expectWarnings(t *testing.T, c *catalog.Catalog, parts ...string) {
	t.Helper()
	if len(c.Warnings) != len(parts) {
		t.Fatalf("warnings: %q, want %q", c.Warnings, parts)
	}
	for i, part := range parts {
		if !strings.Contains(c.Warnings[i], part) {
			t.Errorf("warning %q lacks %q", c.Warnings[i], part)
		}
	}
}

func TestNativeRowsPassThroughByteForByte(t *testing.T) {
	row := `{ "from_the_future": [1.50, "<é>"], ` + string(native("lite", nil)[1:])
	c := build(t, catalog.Inputs{Native: []json.RawMessage{json.RawMessage(row), native("lite", fields{"priority": 1})}})
	want := `{"object":"list","data":[{"id":"lite","object":"model","created":0,"owned_by":"openai"}],"models":[` + row + `]}`
	if got := string(c.JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestABadNativeRowDoesNotSpoilTheRest(t *testing.T) {
	c := build(t, catalog.Inputs{Native: append(natives(), native("odd", fields{"shell_type": nil}))})
	expectSlugs(t, c, "lite", "classic")
	expectWarnings(t, c, `"odd": shell_type is missing`)
}

func TestSettingsAmendNativeRowsAndAddOpenAIModels(t *testing.T) {
	c := build(t, catalog.Inputs{Native: natives(), Providers: []catalog.Provider{{Name: "openai", Models: []catalog.Model{
		{ID: "lite", ContextTier: "long_context", Efforts: []string{"high"}},
		{ID: "classic", AutoCompactLimit: 50_000, DisplayName: "Old", Modalities: []string{"text"}},
		{ID: "api-only", ContextWindow: 64_000},
	}}}})
	expectRow(t, c, "lite", fields{"context_window": 800_000, "default_reasoning_level": "high", "comp_hash": "7"})
	expectRow(t, c, "classic", fields{"context_window": 200_000, "auto_compact_token_limit": 50_000, "display_name": "Old", "input_modalities": []string{"text"}})
	expectRow(t, c, "api-only", fields{"context_window": 64_000, "use_responses_lite": false})
	expectWarnings(t, c)
}
