package wire_test

import (
	"slices"
	"testing"

	"github.com/ocxproxy/ocx-proxy/internal/wire"
)

func TestKindOfAnEvent(t *testing.T) {
	for data, want := range map[string]wire.Kind{
		``:                            wire.Comment,
		`{"type":"response.created"}`: wire.Progress,
		`{"n":1, "type": "response.in_progress"}`: wire.Progress,
		string(wire.Keepalive().Data):             wire.Progress,
		`{"type":"codex.rate_limits"}`:            wire.RateLimits,
		`{"type":"codex.response.metadata"}`:      wire.Metadata,
		`{"type":"response.completed"}`:           wire.Completed,
		`{"type":"response.incomplete"}`:          wire.Incomplete,
		string(wire.Failure("c", `"m"`).Data):     wire.Failed,
		`{"type":"error"}`:                        wire.Error,
		`{"error":{"message":"no"}}`:              wire.Error,
		`{"type":"response.something_new"}`:       wire.Output,
		`{"item":{"type":"response.completed"}}`:  wire.Output,
		`{"type":"response.completed`:             wire.Output,
	} {
		if got := wire.NewEvent([]byte(data)).Kind; got != want || got.Ends() != slices.Contains([]wire.Kind{wire.Completed, wire.Incomplete, wire.Failed, wire.Error}, want) {
			t.Errorf("%s: got kind %d, want %d", data, got, want)
		}
	}
}

func TestReadTokens(t *testing.T) {
	for usage, want := range map[string]wire.Tokens{
		`{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"output_tokens":5,"output_tokens_details":{"reasoning_tokens":2}}`: {Input: 9, Cached: 4, Output: 5, Reasoning: 2},
		`{"input_tokens":-1,"output_tokens":1e30,"input_tokens_details":null}`:                                                           {Output: 1e12},
		`null`: {},
	} {
		if got := wire.ReadTokens([]byte(`{"usage":` + usage + `}`)); got != want {
			t.Errorf("%s: got %+v", usage, got)
		}
	}
}
