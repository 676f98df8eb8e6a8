// Package models keeps the current model catalog. It gathers what the accounts,
// the installed Codex and the providers list, has package catalog build the
// rows, and saves the last good result.
package models

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/config"
)

const (
	refreshEvery = 15 * time.Minute
	firstRetry   = 30 * time.Second // after a source failed; doubles up to refreshEvery
)

// A Client does an authorised GET under an account's base URL, as *upstream.Client does.
type Client interface {
	Get(ctx context.Context, acct *account.Account, path string, query url.Values) ([]byte, error)
}

// A Service owns the catalog. All its methods are safe for concurrent use.
type Service struct {
	// NoCodex, if set before the first call, keeps an installed Codex from being run.
	NoCodex bool

	path  string
	clock clockwork.Clock
	log   *zap.Logger

	current     atomic.Pointer[List]
	newestSeen  atomic.Pointer[version]
	due, news   signal // a refresh is wanted; the list has changed
	settled     <-chan struct{}
	markSettled func() // there is a list worth serving, or the first refresh has ended

	refreshing sync.Mutex // held across the network, so never needed to read or to reload

	mu       sync.Mutex
	setup    setup
	sources  sources
	troubles []string // what went wrong in the latest refresh
}

// setup is what Configure was last given.
type setup struct {
	cfg      *config.Config
	accounts []*account.Account
	client   Client
	codex    codex
}

// A signal wakes one goroutine. Signals that it has not yet taken merge.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open returns a Service that starts from the home's catalog.json, if there is one.
func Open(home config.Home, clock clockwork.Clock, log *zap.Logger) *Service {
	settled := make(chan struct{})
	s := &Service{
		path: home.CatalogFile(), clock: clock, log: log,
		due: make(signal, 1), news: make(signal, 1),
		settled: settled, markSettled: sync.OnceFunc(func() { close(settled) }),
		setup: setup{cfg: config.Default()},
	}
	s.newestSeen.Store(&version{})
	s.current.Store(newList(s.setup, sources{}, nil))
	if err := s.Reread(); err != nil {
		log.Warn("the saved model catalog is ignored and will be built again", zap.Error(err))
	}
	return s
}

// Configure rebuilds the catalog for new settings or accounts from what is at
// hand, without the network, and has Run refresh it soon.
func (s *Service) Configure(cfg *config.Config, accounts []*account.Account, client Client) {
	s.update(func() { s.setup = setup{cfg, accounts, client, s.codex()} })
	s.due.send()
}

func (s *Service) codex() codex { return codex{ignored: s.NoCodex} }

// Reread takes up a catalog.json that another process has written.
func (s *Service) Reread() error {
	saved, err := readSources(s.path)
	if saved == nil {
		return err
	}
	s.update(func() { s.sources, s.troubles = *saved, nil })
	s.markSettled()
	if s.newestSeen.Load().after(parseVersion(saved.ClientVersion)) {
		s.due.send()
	}
	return nil
}

// SawClient notes a client's Codex version. OpenAI lists models by version, so
// a newer one than before calls for a refresh.
func (s *Service) SawClient(text string) {
	seen := parseVersion(text)
	for old := s.newestSeen.Load(); seen.after(*old); old = s.newestSeen.Load() {
		if s.newestSeen.CompareAndSwap(old, new(seen)) && seen.after(s.Current().clientVersion) {
			s.due.send()
		}
	}
}

// Current returns the catalog. It is never nil, but may have no rows.
func (s *Service) Current() *List { return s.current.Load() }

// Await is Current, except that with no saved catalog it waits for the first
// refresh, or until ctx ends.
func (s *Service) Await(ctx context.Context) *List {
	select {
	case <-s.settled:
	case <-ctx.Done():
	}
	return s.Current()
}

// Run keeps the catalog fresh until ctx ends. It calls changed, from one
// goroutine and under no lock, with the first list and after each rebuild.
func (s *Service) Run(ctx context.Context, changed func(*List)) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { s.keepFresh(ctx) })
	for {
		changed(s.Current())
		select {
		case <-s.news:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) keepFresh(ctx context.Context) {
	s.seed(ctx)
	var logged []string
	for retry := firstRetry; ; {
		select {
		case <-s.due: // this refresh answers it
		default:
		}
		report, err := s.Refresh(ctx, true)
		if ctx.Err() != nil {
			return
		}
		logged = s.logNew(report.notes(err), logged)
		wait := refreshEvery
		if err != nil || report.incomplete {
			wait, retry = retry, min(2*retry, refreshEvery)
		} else {
			retry = firstRetry
		}
		s.rest(ctx, wait)
	}
}

func (s *Service) rest(ctx context.Context, wait time.Duration) {
	timer := s.clock.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-s.due:
	case <-ctx.Done():
	}
}

// update changes the inputs and publishes the list that follows from them.
func (s *Service) update(change func()) *List {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	list := newList(s.setup, s.sources, s.troubles)
	s.current.Store(list)
	s.news.send()
	return list
}
