package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/ocxproxy/ocx-proxy/internal/proxytest"
)

func TestOpenAIsSDKWorksAgainstChatGPTAccounts(t *testing.T) {
	s := newScene(t, proxytest.HTTP, 2)
	s.Start()
	s.a.Spend(in(time.Hour))
	sdk := openai.NewClient(option.WithBaseURL(s.URL+"/v1"), option.WithAPIKey("any"), option.WithHTTPClient(s.HTTP), option.WithMaxRetries(0))
	params := responses.ResponseNewParams{
		Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hello")},
		Temperature: openai.Float(0.2), MaxOutputTokens: openai.Int(100),
	}
	response, err := sdk.Responses.New(s.Context(), params)
	s.check(err)
	s.contains(response.OutputText(), "Hello from b")

	var text strings.Builder
	stream := sdk.Responses.NewStreaming(s.Context(), params)
	defer stream.Close()
	for stream.Next() {
		text.WriteString(stream.Current().Delta)
	}
	s.check(stream.Err())
	s.contains(text.String(), "Hello from b")

	list, err := sdk.Models.List(s.Context())
	s.check(err)
	same(s, "the first model", list.Data[0].ID, model)
}
