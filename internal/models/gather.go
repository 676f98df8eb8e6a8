package models

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/config"
)

const (
	fetchesAtOnce = 8                // of accounts, and of providers
	fetchTimeout  = 10 * time.Second // for one source
	gatherTimeout = time.Minute      // for all of them
)

// gather asks every source. One that fails keeps its earlier answer and is
// named among the troubles.
func gather(ctx context.Context, s setup, earlier sources, seen version) (sources, []string) {
	ctx, cancel := context.WithTimeout(ctx, gatherTimeout)
	defer cancel()

	var providers map[string]providerList
	var providerTroubles []string
	done := make(chan struct{})
	go func() {
		defer close(done)
		providers, providerTroubles = gatherProviders(ctx, s, earlier.Providers)
	}()
	fresh, troubles := gatherNative(ctx, s, earlier, seen)
	<-done
	fresh.Providers = providers
	return fresh, append(troubles, providerTroubles...)
}

func gatherProviders(ctx context.Context, s setup, earlier map[string]providerList) (lists map[string]providerList, troubles []string) {
	names := without(slices.Sorted(maps.Keys(s.cfg.Providers)), []string{config.OpenAI})
	lists = map[string]providerList{}
	for i, answer := range askAll(names, func(name string) ([]discovered, error) { return s.discover(ctx, name) }) {
		name := names[i]
		lists[name] = providerList{Endpoint: endpoint(s.cfg.Providers[name]), Models: answer.value}
		if answer.err != nil {
			lists[name] = earlier[name]
			troubles = append(troubles, fmt.Sprintf("provider %s did not list its models, so its earlier rows stay: %v", name, answer.err))
		}
	}
	return lists, troubles
}

// discover asks with each of the provider's keys until one is answered.
func (s setup) discover(ctx context.Context, provider string) ([]discovered, error) {
	err := errors.New("it has no account")
	for _, acct := range s.accounts {
		if acct.Provider != provider {
			continue
		}
		var body []byte
		if body, err = s.getModels(ctx, acct, nil); err == nil {
			return parseDiscovery(body)
		} else if errors.Is(err, errNoAnswer) {
			break // another key would wait as long
		}
	}
	return nil, err
}

var errNoAnswer = errors.New("no answer in time")

func (s setup) getModels(ctx context.Context, acct *account.Account, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	body, err := s.client.Get(ctx, acct, "/models", query)
	if err != nil && ctx.Err() != nil {
		return nil, errNoAnswer
	}
	return body, err
}

type answer[T any] struct {
	value T
	err   error
}

// askAll asks a few sources at a time, and returns the answers in their order.
func askAll[S, T any](sources []S, ask func(S) (T, error)) []answer[T] {
	answers := make([]answer[T], len(sources))
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	for i, source := range sources {
		group.Go(func() error {
			answers[i].value, answers[i].err = ask(source)
			return nil
		})
	}
	_ = group.Wait() // each error is in its answer
	return answers
}
