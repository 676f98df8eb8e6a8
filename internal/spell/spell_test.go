package spell_test

import (
	"strings"
	"testing"

	"github.com/ocxproxy/ocx-proxy/internal/spell"
)

func TestNearestNamesOnlyWhatIsNear(t *testing.T) {
	candidates := []string{"strategy", "switch_threshold", "round-robin", "hub", "hug", "api_key", "api_key_env", "x"}
	for word, want := range map[string]string{
		"stratgy":                     "strategy",
		"STRATEYG":                    "strategy",
		"Round_Robin":                 "round-robin",
		"threshold":                   "switch_threshold",
		"hbu":                         "hub",
		"hut":                         "hub",
		"apikey_env":                  "api_key_env",
		"strätegy":                    "strategy",
		"banana":                      "",
		"y":                           "",
		"":                            "",
		strings.Repeat("hub", 10_000): "",
	} {
		if got := spell.Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}
