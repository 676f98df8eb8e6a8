package catalog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ocxproxy/ocx-proxy/catalog"
)

func TestCheckNamesWhatWouldMakeCodexDropTheList(t *testing.T) {
	beside := func(row []byte) string { return fmt.Sprintf(`{"models":[%s,%s]}`, native("good", nil), row) }
	for want, document := range map[string]string{
		"does not parse":                      `{"models":[`,
		"has no models":                       `{"models":[]}`,
		`"good" is listed twice`:              beside(native("good", nil)),
		"has no slug":                         beside(native("", nil)),
		"not a valid JSON object":             beside([]byte(`{"slug":"\q"}`)),
		"truncation_policy is missing":        beside(native("m", fields{"truncation_policy": nil})),
		"context_window is of the wrong type": beside(native("m", fields{"context_window": "large"})),
		"base_instructions is missing":        beside(native("m", fields{"base_instructions": nil, "model_messages": nil})),
		"lacks its effort or its description": beside(native("m", fields{"supported_reasoning_levels": []fields{{"effort": "low"}}})),
		`modality "video"`:                    beside(native("m", fields{"input_modalities": []string{"text", "video"}})),
	} {
		if err := catalog.Check([]byte(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := catalog.CheckRow(native("m", fields{"base_instructions": nil})); err != nil {
		t.Errorf("a template should stand in for the instructions: %v", err)
	}
}

func FuzzWhatIsBuiltPassesTheCheck(f *testing.F) {
	f.Add([]byte(native("lite", nil)), "v/big", "daily", 128_000)
	f.Add([]byte(native("lite", fields{"priority": 1<<31 - 1, "context_window": nil})), "", "hub/", -1)
	f.Add([]byte(native("lite", nil)), "\xff", "hub/\xfe", 1)
	f.Fuzz(func(t *testing.T, row []byte, id, alias string, window int) {
		mixed := combo("lite", "hub/"+id)
		mixed.Alias, mixed.NativeAlias = alias, true
		build(t, catalog.Inputs{
			Native:    []json.RawMessage{row},
			Providers: hub(catalog.Model{ID: "m"}, catalog.Model{ID: id, ContextWindow: window, AutoReviewModel: alias}),
			Combos:    []catalog.Combo{mixed},
		})
	})
}
