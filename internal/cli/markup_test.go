package cli

import (
	"errors"
	"testing"

	"github.com/ocxproxy/ocx-proxy/routing"
)

func TestOthersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile, want = "a\x1b[2J\r\n\u009b\u202e\x7f\xffé", `a\x1b[2J\r\n\u009b\u202e\x7f` + "\ufffdé"
	for _, value := range []any{hostile, errors.New(hostile), routing.Status(hostile)} {
		if got := markupf("%s", value); got != want {
			t.Errorf("a %T became %q", value, got)
		}
		if got := bold(value); got != "\x1b[1m"+want+"\x1b[0m" {
			t.Errorf("a bold %T became %q", value, got)
		}
	}
}

func TestWidthCountsColumns(t *testing.T) {
	for text, want := range map[markup]int{red("abc"): 3, "日本": 4, "e\u0301": 1, bar(50, green): 20} {
		if got := text.width(); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
}
