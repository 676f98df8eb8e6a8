package cli

import (
	"strings"
	"testing"
)

func TestABrowserIsOpenedOnlyWhereTheUserWouldSeeIt(t *testing.T) {
	for _, c := range []struct{ system, variable, value, want string }{
		{"linux", "", "", ""},
		{"linux", "DISPLAY", ":0", "xdg-open"},
		{"linux", "BROWSER", "firefox --private-window", "firefox|--private-window"},
		{"darwin", "", "", "open"},
		{"darwin", "SSH_CONNECTION", "some", ""},
		{"windows", "", "", "rundll32|url.dll,FileProtocolHandler"},
	} {
		getenv := func(name string) string { return map[string]string{c.variable: c.value}[name] }
		if got := strings.Join(browserOpener(c.system, getenv), "|"); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
