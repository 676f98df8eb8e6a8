package wire_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/ocxproxy/ocx-proxy/internal/wire"
)

func TestARefusalMeansTheSameHoweverItIsCarried(t *testing.T) {
	const invalid = `"type":"invalid_request_error",`
	for _, test := range []struct {
		status int
		fields string
		want   wire.Cause
	}{
		{429, `"type":"usage_limit_reached"`, wire.UsageLimit},
		{429, `"code":"usage_limit_exceeded"`, wire.UsageLimit},
		{429, `"type":"usage_not_included"`, wire.UsageLimit},
		{429, `"code":"insufficient_quota"`, wire.UsageLimit},
		{402, `"code":"credit_balance_exhausted"`, wire.UsageLimit},
		{429, `"code":"organization_spend_limit_exceeded"`, wire.UsageLimit},
		{429, `"code":"project_spend_limit_exceeded"`, wire.UsageLimit},
		{429, `"code":"organization_usage_limit_exceeded"`, wire.UsageLimit},
		{400, `"message":"You have hit your usage limit."`, wire.UsageLimit},
		{429, `"code":"rate_limit_exceeded"`, wire.Throttled},
		{503, `"code":"slow_down"`, wire.Throttled},
		{401, invalid + `"code":"invalid_api_key"`, wire.Unauthorized},
		{401, `"code":"token_expired"`, wire.Unauthorized},
		{400, `"message":"The 'm' model is not supported when using Codex with a ChatGPT account."`, wire.NotOnPlan},
		{503, `"code":"server_is_overloaded"`, wire.Unavailable},
		{500, `"code":"server_error"`, wire.Unavailable},
		{500, `"code":"never_seen_before"`, wire.Unavailable},
		{400, invalid + `"message":"Selected model is at capacity."`, wire.Unavailable},
		{400, `"code":"invalid_prompt"`, wire.Policy},
		{403, `"code":"cyber_policy"`, wire.Policy},
		{503, `"code":"cyber_policy"`, wire.Policy},
		{400, invalid + `"code":"context_length_exceeded"`, wire.ContextTooLong},
		{400, invalid + `"message":"This model's maximum context length is 8192 tokens."`, wire.ContextTooLong},
		{400, invalid + `"code":"model_not_found"`, wire.ModelMissing},
		{404, invalid + `"code":"model_not_found"`, wire.ModelMissing},
		{400, invalid + `"code":"unsupported_parameter"`, wire.Unsupported},
		{400, invalid + `"message":"m does not support tools"`, wire.Unsupported},
		{400, invalid + `"code":"invalid_encrypted_content"`, wire.Encrypted},
		{400, invalid + `"code":null,"message":"The encrypted content could not be verified."`, wire.Encrypted},
		{400, invalid + `"message":"This item was not issued to this caller."`, wire.Encrypted},
		{404, invalid + `"message":"Files [file-1] were not found"`, wire.Encrypted},
		{400, `"code":"previous_response_not_found"`, wire.PreviousResponse},
		{400, `"code":"websocket_connection_limit_reached"`, wire.PreviousResponse},
		{400, invalid + `"message":"Invalid previous_response_id."`, wire.PreviousResponse},
		{400, invalid + `"message":"Invalid 'input[3].id': 'x'. Expected an ID that begins with 'fc'."`, wire.ForeignItem},
		{400, invalid + `"message":"Invalid 'input[3].call_id': string too long."`, wire.ForeignItem},
		{400, invalid + `"message":"Invalid 'input[3].content': array too long."`, wire.ForeignItem},
		{404, invalid + `"message":"Item with id 'rs_1' not found."`, wire.ForeignItem},
		{400, invalid + `"message":"Missing required parameter: 'input'."`, wire.BadRequest},
	} {
		body := `"error":{` + test.fields + `}`
		event := func(data string) *wire.Refusal { return wire.NewEvent([]byte(data)).Refusal(now()) }
		for carrier, got := range map[string]*wire.Refusal{
			"status":          wire.ReadRefusal(test.status, nil, []byte("{"+body+"}"), now()),
			"error frame":     event(fmt.Sprintf(`{"type":"error","status":%d,%s}`, test.status, body)),
			"error event":     event(`{"type":"error",` + body + `}`),
			"response.failed": event(`{"type":"response.failed","response":{"status":"failed",` + body + `}}`),
		} {
			if got.Cause != test.want || got.Status < 400 {
				t.Errorf("%s as %s: got %+v, want cause %d", test.fields, carrier, got, test.want)
			}
		}
		got := event(`{"type":"response.incomplete","response":{` + body + `}}`)
		if isQuota := test.want == wire.UsageLimit || test.want == wire.Throttled; isQuota != (got != nil) || isQuota && got.Cause != test.want {
			t.Errorf("%s as response.incomplete: got %+v", test.fields, got)
		}
	}
}

func TestAStatusDecidesWhenTheBodyDoesNot(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		want   wire.Cause
	}{
		{302, ``, wire.Unavailable},
		{400, `plain text`, wire.BadRequest},
		{400, `{"detail":"The 'm' model is not supported when using Codex with a ChatGPT account."}`, wire.NotOnPlan},
		{400, `{"detail":"Unsupported parameter: user"}`, wire.Unsupported},
		{400, `[{"error":{"code":400,"message":"The prompt is too long"}}]`, wire.ContextTooLong},
		{401, ``, wire.Unauthorized},
		{402, `{"detail":{"code":"deactivated_workspace"}}`, wire.Throttled},
		{403, `{"error":"no"}`, wire.Forbidden},
		{403, `<html>no</html>`, wire.Blocked},
		{404, `404 page not found`, wire.ModelMissing},
		{408, ``, wire.Unavailable},
		{410, `{}`, wire.ModelMissing},
		{413, `<html>`, wire.TooLarge},
		{422, `{"detail":[{"msg":"field required"}]}`, wire.BadRequest},
		{429, `{"error":`, wire.Throttled},
		{502, `<html>`, wire.Unavailable},
	} {
		if got := wire.ReadRefusal(test.status, nil, []byte(test.body), now()); got.Cause != test.want || got.Status != test.status {
			t.Errorf("%d %s: got %+v, want cause %d", test.status, test.body, got, test.want)
		}
	}
	if got := wire.ReadRefusal(403, http.Header{"Cf-Mitigated": {"challenge"}}, []byte(`{}`), now()); got.Cause != wire.Blocked {
		t.Errorf("a challenge from the edge: got %+v", got)
	}
}
