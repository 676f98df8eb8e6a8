package cli

import "testing"

func TestACellThatStartsLikeAFormulaStaysText(t *testing.T) {
	for name, want := range map[string]string{
		"gpt-6.2": "gpt-6.2", "": "", "=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@a": "'@a",
		"\u00a0=1": "'\u00a0=1", "\t=1": `\t=1`, "＝1": "'＝1", "a;=1": "a;'=1",
	} {
		if got := textCell(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}
