package catalog_test

import (
	"testing"

	"github.com/ocxproxy/ocx-proxy/catalog"
)

func TestAutoReviewOverridesMustNameARow(t *testing.T) {
	model := func(id, reviewer string) catalog.Model {
		return catalog.Model{ID: id, ContextWindow: 9000, AutoReviewModel: reviewer}
	}
	c := build(t, catalog.Inputs{Native: natives(), Combos: []catalog.Combo{combo("hub/a", "hub/v/small")}, Providers: []catalog.Provider{
		{Name: "hub", AutoReviewModel: "v/small", Models: []catalog.Model{
			model("v/small", ""), model("a", ""), model("b", "lite"), model("c", "hub/v/small"),
			model("d", "gone"), model("e", "gone"), model("f", "lite\n"),
		}},
		{Name: "openai", AutoReviewModel: "combo/c"},
	}})
	for slug, want := range map[string]any{
		"hub/a": "hub/v-small", "hub/b": "lite", "hub/c": "hub/v-small", "hub/d": nil, "hub/f": nil,
		"lite": "combo/c", "combo/c": "hub/v-small",
	} {
		expectRow(t, c, slug, fields{"auto_review_model_override": want})
	}
	expectWarnings(t, c, `"gone" is skipped`, `"lite\n" is skipped: it has a space or a control character`)
}

func TestSubAgentModeAndItsAdvisory(t *testing.T) {
	others := hub(catalog.Model{ID: "m"})
	for _, test := range []struct {
		in      catalog.Inputs
		version string
		advised bool
	}{
		{catalog.Inputs{MultiAgentMode: "v1", Providers: others}, "v1", false},
		{catalog.Inputs{MultiAgentMode: "v2", Providers: others}, "v2", true},
		{catalog.Inputs{MultiAgentMode: "default", Providers: others}, "v2", true},
		{catalog.Inputs{MultiAgentMode: "v2", Providers: others, AdvisoryAcknowledged: 1}, "v2", false},
		{catalog.Inputs{MultiAgentMode: "v2", Providers: []catalog.Provider{{Name: "openai"}}}, "v2", false},
	} {
		test.in.Native = natives()
		c := build(t, test.in)
		for _, r := range c.Rows {
			expectRow(t, c, r.Slug, fields{"multi_agent_version": test.version})
		}
		if advised := c.Advisory != ""; advised != test.advised {
			t.Errorf("mode %s, acknowledged %d: the advisory is %q", test.in.MultiAgentMode, test.in.AdvisoryAcknowledged, c.Advisory)
		}
	}
}
