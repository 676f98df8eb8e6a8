package quota_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
)

// A 429 whose weekly window is full keeps the account out until that window resets.
func Example() {
	now := time.Now()
	header := http.Header{}
	header.Set("x-codex-primary-used-percent", "100")
	header.Set("x-codex-primary-window-minutes", "10080")
	header.Set("x-codex-primary-reset-after-seconds", "7200")

	report := quota.FromHeader(header, now)
	window := report.Limits[0].Windows[0]
	fmt.Println(window.Name, window.Used(now))

	_, cooldown := quota.Refusal{Report: report}.Cooldowns(nil, now)
	fmt.Println(cooldown.Source, cooldown.Until.Sub(now))
	// Output:
	// weekly 100
	// reset 2h0m0s
}
