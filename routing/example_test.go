package routing_test

import (
	"fmt"
	"time"

	"github.com/ocxproxy/ocx-proxy/affinity"
	"github.com/ocxproxy/ocx-proxy/quota"
	"github.com/ocxproxy/ocx-proxy/routing"
)

// A thread stays with its account until that reaches its limit, and then with the next.
func Example() {
	now := time.Now()
	pool := routing.NewPool(affinity.NewTable(1000))
	pool.Configure(routing.Policy{Strategy: routing.Quota, Recheck: 5 * time.Minute}, []routing.Member{{ID: "home"}, {ID: "work"}})

	served := routing.Outcome{Class: routing.Success}
	spent := routing.Outcome{Class: routing.QuotaRefusal, Refusal: quota.Refusal{UsageLimit: true, ResetsAt: now.Add(time.Hour)}}
	for _, outcome := range []routing.Outcome{served, spent, served, served} {
		lease, decision := pool.Acquire(routing.Request{Thread: affinity.Key{Thread: "fix-the-build"}}, now)
		fmt.Printf("%s (%s): %s\n", decision.Account, decision.Reason, outcome.Class)
		lease.Done(outcome, now)
	}
	// Output:
	// home (quota): success
	// home (bound): quota
	// work (quota): success
	// work (bound): success
}
