package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"

	"github.com/ocxproxy/ocx-proxy/internal/buffer"
	"github.com/ocxproxy/ocx-proxy/internal/config"
	"github.com/ocxproxy/ocx-proxy/internal/dispatch"
)

const (
	maxZstdWindow = 32 << 20
	usualRatio    = 6        // room for a zstd body to decode into, when it does not state its size
	minUploadRate = 16 << 10 // bytes a second

	tooSlow = "The request arrived too slowly (timeouts.client). Try again."
)

var (
	errEncoding = errors.New("unknown content encoding")
	errZstd     = errors.New("invalid zstd")
)

// A body is a request's body in lent memory.
type body struct{ plain, encoded *buffer.Buffer }

func (b body) release() {
	b.plain.Release()
	b.encoded.Release()
}

func (s *Server) readBody(ctx *fasthttp.RequestCtx, cfg *config.Config) (b body, err error) {
	encoding := strings.ToLower(string(ctx.Request.Header.ContentEncoding()))
	if encoding != "" && encoding != "identity" && encoding != "zstd" {
		return b, errEncoding
	}
	var source io.Reader = http.NoBody
	if ctx.Request.IsBodyStream() {
		source = pace(ctx.RequestBodyStream(), ctx.Conn().SetReadDeadline, cfg.Timeouts.Client)
	}
	size, limit := max(ctx.Request.Header.ContentLength(), 0), int(cfg.Limits.MaxBody)
	if b.plain, err = s.Buffers.ReadAll(source, size, limit); err != nil || encoding != "zstd" {
		return b, err
	}
	b.encoded = b.plain
	b.plain, err = s.decode(b.encoded.B, limit)
	return b, err
}

func newDecoder() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(maxZstdWindow)) // the options are valid
	return decoder
}

// decode undoes zstd. A body that swells more than usual is measured first, without
// being kept, so that a tiny one cannot claim a great deal of memory.
func (s *Server) decode(encoded []byte, limit int) (*buffer.Buffer, error) {
	plain, err := s.decodeInto(encoded, min(usualRatio*len(encoded)+(64<<10), limit))
	if errors.Is(err, errZstd) {
		var size int
		if size, err = decodedSize(encoded, limit); err == nil {
			plain, err = s.decodeInto(encoded, size)
		}
	}
	if err == nil && len(plain.B) > limit {
		plain.Release()
		return nil, buffer.ErrTooLarge
	}
	return plain, err
}

func (s *Server) decodeInto(encoded []byte, room int) (*buffer.Buffer, error) {
	plain, err := s.Buffers.Get(room)
	if err != nil {
		return nil, err
	}
	decoded, err := s.zstd.DecodeAll(encoded, plain.B)
	if err != nil {
		plain.Release()
		return nil, errZstd
	}
	plain.B = append(plain.B, decoded...) // a copy onto itself costs nothing
	return plain, nil
}

func decodedSize(encoded []byte, limit int) (int, error) {
	decoder, err := zstd.NewReader(bytes.NewReader(encoded), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return 0, errZstd
	}
	defer decoder.Close()
	size, err := io.CopyN(io.Discard, decoder, int64(limit)+1)
	switch {
	case err == nil:
		return 0, buffer.ErrTooLarge
	case errors.Is(err, io.EOF):
		return int(size), nil
	default:
		return 0, errZstd
	}
}

// refusalOf answers a body that could not be read.
func refusalOf(err error, limits config.Limits) *dispatch.Reply {
	switch {
	case errors.Is(err, buffer.ErrTooLarge):
		return dispatch.Refusal(http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf(
			"The request is larger than the proxy's limits.max_body (%v). Compact the thread, or raise that limit.", limits.MaxBody))
	case errors.Is(err, buffer.ErrFull):
		return unavailable("proxy_busy", fmt.Sprintf("Other requests fill the proxy's limits.max_buffered (%v). Try again, or raise that limit.", limits.MaxBuffered))
	case errors.Is(err, errEncoding):
		return dispatch.Refusal(http.StatusUnsupportedMediaType, "unsupported_encoding", "Send the body plain, or with Content-Encoding: zstd.")
	case errors.Is(err, errZstd):
		return dispatch.Refusal(http.StatusBadRequest, "invalid_encoding", "The body is cut short, or is not zstd with a window of at most 32 MiB.")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return dispatch.Refusal(http.StatusRequestTimeout, "client_too_slow", tooSlow)
	default:
		return dispatch.Refusal(http.StatusBadRequest, "invalid_request", "The request's body is cut short. Send it again.")
	}
}

func unavailable(code, message string) *dispatch.Reply {
	reply := dispatch.Refusal(http.StatusServiceUnavailable, code, message)
	reply.Header.Set("Retry-After", "2")
	return reply
}

func shuttingDown() *dispatch.Reply {
	return unavailable("shutting_down", "The proxy is shutting down. Try again.")
}

// A paced reader fails if the client stalls, or trickles, since it holds memory meanwhile.
type paced struct {
	source      io.Reader
	setDeadline func(time.Time) error
	patience    time.Duration
	deadline    time.Time
}

func pace(source io.Reader, setDeadline func(time.Time) error, patience time.Duration) *paced {
	return &paced{source: source, setDeadline: setDeadline, patience: patience, deadline: time.Now().Add(patience)}
}

func (p *paced) Read(b []byte) (int, error) {
	_ = p.setDeadline(p.deadline) // a connection that is closed fails the read
	n, err := p.source.Read(b)
	p.deadline = p.deadline.Add(time.Duration(n) * time.Second / minUploadRate)
	if latest := time.Now().Add(p.patience); p.deadline.After(latest) {
		p.deadline = latest
	}
	return n, err
}

// skipBody reads past a body that is refused, for a moment at most. Closing on a
// client that is still sending would reset the connection, and lose it the answer.
func skipBody(ctx *fasthttp.RequestCtx) {
	if !ctx.Request.IsBodyStream() {
		return
	}
	end := time.Now().Add(2 * time.Second)
	source := pace(ctx.RequestBodyStream(), func(deadline time.Time) error {
		if deadline.After(end) {
			deadline = end
		}
		return ctx.Conn().SetReadDeadline(deadline)
	}, 250*time.Millisecond)
	_, _ = io.Copy(io.Discard, source) // fasthttp closes the connection if some is left
}
