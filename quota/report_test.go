package quota_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ocxproxy/ocx-proxy/quota"
)

// header reads fields such as "primary-used-percent=5", each under x-codex-.
func header(fields string) http.Header {
	h := http.Header{}
	for field := range strings.FieldsSeq(fields) {
		name, value, _ := strings.Cut(field, "=")
		if !strings.HasPrefix(name, "x-") {
			name = "x-codex-" + name
		}
		h.Set(name, value)
	}
	return h
}

// brief writes a report as "limit[window percent time-to-reset]".
func brief(r quota.Report) string {
	var limits []string
	for _, limit := range r.Limits {
		var windows []string
		for _, w := range limit.Windows {
			text := fmt.Sprint(w.Name, " ", w.UsedPercent)
			if !w.ResetsAt.IsZero() {
				text += " " + w.ResetsAt.Sub(now()).String()
			}
			windows = append(windows, text)
		}
		limits = append(limits, limit.Name+"["+strings.Join(windows, ", ")+"]")
	}
	return strings.Join(limits, " ")
}

func TestHeadersAreRead(t *testing.T) {
	tests := []struct{ name, fields, want, active string }{
		{name: "none"},
		{name: "slots without lengths", fields: "primary-used-percent=12.5 secondary-used-percent=0", want: "[short 12.5, weekly 0]"},
		{name: "swapped slots", fields: "primary-used-percent=1 primary-window-minutes=10080 secondary-used-percent=2 secondary-window-minutes=300", want: "[short 2, weekly 1]"},
		{name: "just under a day", fields: "secondary-used-percent=1 secondary-window-minutes=1439", want: "[short 1]"},
		{name: "a day", fields: "primary-used-percent=1 primary-window-minutes=1440", want: "[weekly 1]"},
		{name: "28 days", fields: "primary-used-percent=1 primary-window-minutes=40320", want: "[monthly 1]"},
		{name: "two of one length", fields: "primary-used-percent=9 primary-window-minutes=60 secondary-used-percent=2 secondary-window-minutes=300", want: "[short 9]"},
		{name: "a reset in seconds", fields: "primary-used-percent=1 primary-reset-at=1800000030", want: "[short 1 30s]"},
		{name: "a reset in milliseconds", fields: "primary-used-percent=1 primary-reset-at=1800000030000", want: "[short 1 30s]"},
		{name: "a reset as a delay", fields: "primary-used-percent=1 primary-reset-after-seconds=30", want: "[short 1 30s]"},
		{name: "no number", fields: "primary-used-percent=soon secondary-used-percent=NaN"},
		{name: "no percentage", fields: "primary-window-minutes=300 primary-reset-at=1800000030"},
		{name: "out of range", fields: "primary-used-percent=-4 secondary-used-percent=140", want: "[short 0, weekly 100]"},
		{
			name:   "an unused slot",
			fields: "primary-used-percent=7 primary-window-minutes=300 secondary-used-percent=0 secondary-window-minutes=0 secondary-reset-at= secondary-reset-after-seconds=0",
			want:   "[short 7]",
		},
		{name: "premium is the main limit", fields: "active-limit=premium primary-used-percent=7", want: "[short 7]"},
		{
			name:   "other families",
			fields: "primary-used-percent=1 fox-primary-used-percent=2 fox-limit-name=GPT-Fox owl-primary-used-percent=3 x-base-primary-used-percent=4",
			want:   "[short 1] base[short 4] codex-owl[short 3] gpt-fox[short 2]",
		},
		{name: "a model's limit in the main slots", fields: "active-limit=codex_fox fox-limit-name=gpt-fox primary-used-percent=100", want: "gpt-fox[short 100]", active: "gpt-fox"},
		{name: "a family's own headers win", fields: "active-limit=codex_fox primary-used-percent=3 fox-primary-used-percent=100", want: "codex-fox[short 100]", active: "codex-fox"},
	}
	for _, test := range tests {
		report := quota.FromHeader(header(test.fields), now())
		if got := brief(report); got != test.want || report.Active != test.active {
			t.Errorf("%s: got %q, active %q; want %q, active %q", test.name, got, report.Active, test.want, test.active)
		}
	}
}

func TestEventsAreRead(t *testing.T) {
	for event, want := range map[string]string{
		`{"rate_limits":{"primary":{"used_percent":42.5,"window_minutes":10080,"reset_at":1800000030},"secondary":null}}`:    "[weekly 42.5 30s]",
		`{"rate_limits":{"primary":{"used_percent":"7"},"secondary":{"used_percent":0,"window_minutes":0,"reset_at":null}}}`: "[short 7]",
		`{"metered_limit_name":"codex_fox","limit_name":"GPT-Fox","rate_limits":{"primary":{"used_percent":1}}}`:             "gpt-fox[short 1]",
		`{"metered_limit_name":"codex_fox","rate_limits":{"primary":{"used_percent":1}}}`:                                    "codex-fox[short 1]",
		`{"metered_limit_name":"codex","limit_name":"Codex plan","rate_limits":{"primary":{"used_percent":1}}}`:              "[short 1]",
		`{"rate_limits":{"primary":{"used_percent":null}}}`:                                                                  "",
		`{"rate_limits":`: "",
	} {
		if got := brief(quota.FromEvent([]byte(event), now())); got != want {
			t.Errorf("%s: got %q, want %q", event, got, want)
		}
	}
}

const usageBody = `{"plan_type":"plus",
 "rate_limit":{"allowed":false,"secondary_window":null,"primary_window":{"used_percent":100,"limit_window_seconds":2628000,"reset_after_seconds":30}},
 "additional_rate_limits":[{"limit_name":"gpt-reserve","rate_limit":{"allowed":true,"primary_window":null}},{"metered_feature":"codex_fox"},7]}`

func TestTheUsageBodyIsRead(t *testing.T) {
	report, err := quota.FromUsage([]byte(usageBody), now())
	if got, want := brief(report), "[monthly 100 30s] gpt-reserve[] codex-fox[]"; err != nil || got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	if report.Plan != "plus" || !report.Limits[0].Denied || report.Limits[1].Denied || report.Limits[0].Windows[0].Minutes != 43800 {
		t.Errorf("got %+v", report)
	}
}

func TestOtherBodiesAreNoUsageReport(t *testing.T) {
	for _, body := range []string{"", "<html>", "[]", `{"detail":"try later"}`, usageBody[:60]} {
		if report, err := quota.FromUsage([]byte(body), now()); err == nil {
			t.Errorf("%q was read as %+v", body, report)
		}
	}
}

func FuzzReadings(f *testing.F) {
	f.Add(usageBody)
	f.Add(`{"limit_name":"a","rate_limits":{"primary":{"used_percent":1e3,"window_minutes":1e300,"reset_at":1e300}}}`)
	f.Add("active-limit=codex_a a-primary-used-percent=100 primary-used-percent=5 primary-reset-after-seconds=1e99 secondary-used-percent=0 secondary-window-minutes=0")
	f.Fuzz(func(t *testing.T, text string) {
		polled, _ := quota.FromUsage([]byte(text), now())
		for _, report := range []quota.Report{polled, quota.FromEvent([]byte(text), now()), quota.FromHeader(header(text), now())} {
			for _, limit := range report.Limits {
				checkWindows(t, limit.Windows)
			}
			account, limit := quota.Refusal{Report: report}.Cooldowns(nil, now())
			if !account.Active(now()) && !limit.Active(now()) {
				t.Errorf("a refusal with %+v cools nothing", report)
			}
		}
	})
}

func checkWindows(t *testing.T, windows quota.Windows) {
	t.Helper()
	last := -1
	for _, w := range windows {
		place := slices.Index([]string{quota.Short, quota.Weekly, quota.Monthly}, w.Name)
		_, err := w.ResetsAt.MarshalJSON()
		sane := w.UsedPercent >= 0 && w.UsedPercent <= 100 && w.Minutes >= 0 && (w.ResetsAt.IsZero() || !w.ResetsAt.Before(time.Unix(0, 0)))
		if place <= last || !sane || err != nil {
			t.Errorf("bad windows %+v: %v", windows, err)
		}
		last = place
	}
}
