package affinity_test

import (
	"fmt"
	"time"

	"github.com/ocxproxy/ocx-proxy/affinity"
)

// A binding lapses after an idle day, but its account is still remembered.
func Example() {
	now := time.Now()
	table := affinity.NewTable(1000)
	key := affinity.Key{Thread: "fix-the-build"}
	table.Update(key, now, func(t *affinity.Thread) {
		t.Bind(affinity.Binding{Provider: "openai", Scope: "shared", Account: "work", Used: now})
	})

	for _, later := range []time.Time{now.Add(time.Hour), now.Add(48 * time.Hour)} {
		b := table.Get(key, later).Binding("openai", "shared")
		fmt.Println(b.Account, b.Live(later))
	}
	// Output:
	// work true
	// work false
}
