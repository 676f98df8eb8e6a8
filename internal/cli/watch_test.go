package cli

import (
	"strings"
	"testing"
)

func TestAFrameIsCutToTheScreen(t *testing.T) {
	const frame = "one\nwraps on 8\nthree\n"
	for rows, want := range map[int]string{5: frame, 4: "one\nwraps on 8\n…", 3: "one\n…"} {
		if got := strings.ReplaceAll(fitScreen(frame, 8, rows), clearRight, ""); got != want {
			t.Errorf("%d rows show %q, want %q", rows, got, want)
		}
	}
}
