package combos_test

import (
	"fmt"
	"time"

	"github.com/ocxproxy/ocx-proxy/combos"
)

func Example() {
	daily := combos.Combo{
		Name:          "daily",
		Targets:       []combos.Target{{Provider: "openai", Model: "large"}, {Provider: "local", Model: "small"}},
		DefaultEffort: "high",
	}
	openAIIsSpent := func(t combos.Target) combos.Standing {
		return combos.Standing{Available: t.Provider != "openai"}
	}

	target := combos.NewPicker(1).Place(daily, combos.Target{}, openAIIsSpent, time.Now())[0]
	body, _ := daily.Rewrite([]byte(`{"model":"combo/daily","input":"hi"}`), target.Model, []string{"low", "medium"})
	fmt.Println(target.Provider, string(body))
	// Output: local {"model":"small","input":"hi","reasoning":{"effort":"medium"}}
}
