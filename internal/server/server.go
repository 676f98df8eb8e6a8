// Package server is the proxy's front door. It guards every route, reads turns
// from HTTP and WebSocket clients, and writes their replies.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/ocxproxy/ocx-proxy/internal/buffer"
	"github.com/ocxproxy/ocx-proxy/internal/config"
	"github.com/ocxproxy/ocx-proxy/internal/dispatch"
	"github.com/ocxproxy/ocx-proxy/internal/models"
)

const (
	maxHeader   = 12 << 10
	idleTimeout = 5 * time.Minute

	// lastWords is how long a turn that is cut off at shutdown gets to tell its client.
	lastWords = 2 * time.Second
)

// Parts are what a Server hands its requests to.
type Parts struct {
	Dispatcher *dispatch.Dispatcher
	Models     *models.Service
	Buffers    *buffer.Pool
	Admin      fasthttp.RequestHandler
	Dashboard  func(*fasthttp.RequestCtx) (served bool) // static files, open to all
	AdminToken string
	Clock      clockwork.Clock
	Log        *zap.Logger
}

// A Server serves the proxy's routes.
type Server struct {
	Parts
	cfg   atomic.Pointer[config.Config]
	http  *fasthttp.Server
	zstd  *zstd.Decoder
	turns *tracker
}

// New returns a server that starts with cfg.
func New(parts Parts, cfg *config.Config) *Server {
	s := &Server{Parts: parts, zstd: newDecoder(), turns: newTracker()}
	s.Configure(cfg)
	s.http = &fasthttp.Server{
		Handler:      s.route,
		ErrorHandler: unreadable,
		Logger:       discard{},

		ReadTimeout:     cfg.Timeouts.Client,
		WriteTimeout:    cfg.Timeouts.Client, // a stream renews it with each write
		IdleTimeout:     idleTimeout,
		ReadBufferSize:  maxHeader,
		WriteBufferSize: 9 << 10, // one read from the upstream, with its framing

		// The handler reads bodies itself, once the guard has let the client in.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1, // all that fasthttp may read ahead
		DisablePreParseMultipartForm: true,

		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		CloseOnShutdown:       true,
		SecureErrorLogMessage: true,
	}
	return s
}

// Configure sets the guard and the limits of later requests.
func (s *Server) Configure(cfg *config.Config) { s.cfg.Store(cfg) }

// Listen opens the address of the settings, with TLS if they ask for it.
func Listen(cfg *config.Config) (net.Listener, error) {
	var secure *tls.Config
	if cfg.TLS.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.TLS.CertFile, cfg.TLS.KeyFile)
		if err != nil {
			return nil, errors.Join(errors.New("tls.cert_file and tls.key_file must be a certificate and its key, in PEM form"), err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, errors.Join(err, errors.New("stop the program that has this port, or set `listen` to another"))
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return listener, nil
}

// Serve answers requests until Shutdown.
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(listener) }

// Draining reports whether Shutdown has begun.
func (s *Server) Draining() bool { return s.turns.draining.Err() != nil }

// Shutdown takes no more turns, lets those under way finish within timeouts.drain,
// and then closes. The other routes answer meanwhile, so that /readyz can fail.
func (s *Server) Shutdown() {
	limit := s.Clock.NewTimer(s.cfg.Load().Timeouts.Drain)
	defer limit.Stop()
	drained := s.turns.drain()
	select {
	case <-drained:
	case <-limit.Chan():
	}
	s.turns.cutOff(dispatch.ErrShutdown)

	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	_ = s.http.ShutdownWithContext(ctx) // a client that will not read is not waited for
	select {
	case <-drained:
	case <-ctx.Done():
	}
}

func (s *Server) route(ctx *fasthttp.RequestCtx) {
	defer s.survive(func() { refuse(ctx, http.StatusInternalServerError, "internal_error", internalError) })
	g := guard{ctx: ctx, cfg: s.cfg.Load()}
	if !g.checkSite() {
		return
	}
	path := string(ctx.Path())
	if rest, pathKey, ok := dataPath(path); ok {
		if key, ok := g.checkClient(pathKey); ok {
			s.routeData(ctx, rest, key)
		}
		return
	}
	open := path == "/healthz" || path == "/readyz"
	if !s.Dashboard(ctx) && (open || g.checkAdmin(s.AdminToken)) {
		s.Admin(ctx)
	}
}

// dataPath splits a data route into what follows the base URL, and the key in it.
func dataPath(path string) (rest, key string, ok bool) {
	if keyed, found := strings.CutPrefix(path, "/k/"); found {
		key, path, _ = strings.Cut(keyed, "/")
		path, ok = "/"+path, true
	}
	for _, base := range [...]string{"/v1", "/backend-api/codex"} {
		if rest, found := strings.CutPrefix(path, base); found && (rest == "" || rest[0] == '/') {
			return strings.TrimSuffix(rest, "/"), key, true
		}
	}
	return "", key, ok
}

func (s *Server) routeData(ctx *fasthttp.RequestCtx, path string, key *config.ClientKey) {
	switch {
	case ctx.IsPost() && (path == dispatch.Responses || isSideEndpoint(path)):
		s.serveTurn(ctx, path, key)
	case ctx.IsGet() && path == "/models":
		s.serveModels(ctx)
	case ctx.IsGet() && path == dispatch.Responses && ctx.Request.Header.ConnectionUpgrade():
		s.serveSocket(ctx, key)
	case path == dispatch.Responses:
		refuse(ctx, http.StatusMethodNotAllowed, "method_not_allowed", "Send a turn with POST, or upgrade to a WebSocket.")
		ctx.Response.Header.Set("Allow", "POST, GET")
	default:
		refuse(ctx, http.StatusNotFound, "unknown_route",
			"The proxy serves the Responses API: POST /v1/responses, GET /v1/models, and Codex's search and image routes.")
	}
}

// isSideEndpoint goes by families, so that a new route of Codex's is likely to
// pass, while the rest of a paid key's API stays out of a client's reach.
func isSideEndpoint(path string) bool {
	family, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch family {
	case "alpha", "images", "responses", "realtime", "memories":
		return true
	default:
		return false
	}
}

func (s *Server) serveModels(ctx *fasthttp.RequestCtx) {
	s.Models.SawClient(string(ctx.QueryArgs().Peek("client_version")))
	wait, cancel := context.WithTimeout(s.turns.draining, 4*time.Second) // Codex gives up after 5
	defer cancel()
	list := s.Models.Await(wait)
	ctx.Response.Header.Set("Etag", list.ETag())
	if strings.Contains(string(ctx.Request.Header.Peek("If-None-Match")), list.ETag()) {
		ctx.SetStatusCode(http.StatusNotModified)
		return
	}
	ctx.SetContentType("application/json")
	ctx.Response.SetBodyRaw(list.JSON())
}

const internalError = "The proxy met a fault of its own; its log has the details. Try again."

// survive, when deferred, keeps a bug in one request from ending all the others.
func (s *Server) survive(then func()) {
	if fault := recover(); fault != nil {
		s.Log.Error("a request panicked", zap.Any("fault", fault), zap.StackSkip("stack", 1))
		then()
	}
}

// refuse answers with an error of the proxy's own.
func refuse(ctx *fasthttp.RequestCtx, status int, code, message string) {
	skipBody(ctx)
	ctx.Response.Reset()
	writeWhole(ctx, dispatch.Refusal(status, code, message))
}

// unreadable answers a request that is not HTTP as the server takes it.
func unreadable(ctx *fasthttp.RequestCtx, err error) {
	status, code, message := http.StatusBadRequest, "invalid_request", "The request is cut short, or is not valid HTTP."
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		status, code, message = http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "The request's headers are larger than 12 KiB. Send fewer."
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		status, code, message = http.StatusRequestTimeout, "client_too_slow", tooSlow
	}
	writeWhole(ctx, dispatch.Refusal(status, code, message))
}

// discard silences fasthttp, whose messages may quote a path with a key in it.
type discard struct{}

func (discard) Printf(string, ...any) {}
