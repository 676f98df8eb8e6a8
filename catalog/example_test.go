package catalog_test

import (
	"fmt"

	"github.com/ocxproxy/ocx-proxy/catalog"
	"github.com/ocxproxy/ocx-proxy/combos"
)

func Example() {
	c := catalog.Build(catalog.Inputs{
		Providers: []catalog.Provider{{Name: "hub", Models: []catalog.Model{
			{ID: "vendor/big", ContextWindow: 200_000, Efforts: []string{"low", "medium", "high"}},
			{ID: "small", ContextWindow: 64_000, Efforts: []string{"low", "high"}},
		}}},
		Combos: []catalog.Combo{{Combo: combos.Combo{
			Name:    "daily",
			Targets: []combos.Target{{Provider: "hub", Model: "vendor/big"}, {Provider: "hub", Model: "small"}},
		}}},
	})
	for _, row := range c.Rows {
		fmt.Println(row.Slug, row.ContextWindow, row.Efforts)
	}
	fmt.Println(catalog.Check(c.JSON()))
	// Output:
	// combo/daily 64000 [low high]
	// hub/vendor-big 200000 [low medium high]
	// hub/small 64000 [low high]
	// <nil>
}
