package quota_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ocxproxy/ocx-proxy/quota"
)

func cooldown(source string, length time.Duration, exhausted bool) quota.Cooldown {
	return quota.Cooldown{Since: now(), Until: now().Add(length), Source: source, Exhausted: exhausted}
}

func TestARefusalSetsTheLengthAndReachOfItsCooldowns(t *testing.T) {
	usage := func(short, weekly float64) quota.Report {
		return quota.Report{Limits: []quota.Limit{{Windows: quota.Windows{window(quota.Short, short, time.Hour), window(quota.Weekly, weekly, day)}}}}
	}
	reset := func(in time.Duration) quota.Cooldown { return cooldown(quota.SourceReset, in, true) }
	tests := []struct {
		name           string
		refusal        quota.Refusal
		known          quota.Windows
		account, limit quota.Cooldown
	}{
		{name: "nothing said", account: cooldown(quota.SourceDefault, time.Minute, false)},
		{name: "a delay", refusal: quota.Refusal{RetryAfter: 7 * time.Second}, account: cooldown(quota.SourceRetryAfter, 7*time.Second, false)},
		{name: "a delay of days", refusal: quota.Refusal{RetryAfter: 3 * day}, account: cooldown(quota.SourceRetryAfter, day, false)},
		{name: "a throttle ignores resets", refusal: quota.Refusal{Report: usage(50, 50)}, account: cooldown(quota.SourceDefault, time.Minute, false)},
		{name: "a limit without a reset", refusal: quota.Refusal{UsageLimit: true}, account: cooldown(quota.SourceDefault, time.Minute, true)},
		{name: "the body's reset wins", refusal: quota.Refusal{UsageLimit: true, ResetsAt: now().Add(2 * time.Hour), Report: usage(100, 100)}, limit: reset(2 * time.Hour)},
		{name: "a past reset does not", refusal: quota.Refusal{UsageLimit: true, ResetsAt: now().Add(-time.Hour), Report: usage(100, 5)}, limit: reset(time.Hour)},
		{name: "the latest full window", refusal: quota.Refusal{Report: usage(100, 100)}, limit: reset(day)},
		{name: "else the earliest reset", refusal: quota.Refusal{UsageLimit: true, Report: usage(50, 99)}, limit: reset(time.Hour)},
		{name: "a window known before", refusal: quota.Refusal{UsageLimit: true}, known: quota.Windows{window(quota.Weekly, 100, day)}, limit: reset(day)},
		{
			name:    "a delay and a limit",
			refusal: quota.Refusal{RetryAfter: time.Minute, Report: usage(100, 5)},
			account: cooldown(quota.SourceRetryAfter, time.Minute, true), limit: reset(time.Hour),
		},
	}
	for _, test := range tests {
		account, limit := test.refusal.Cooldowns(test.known, now())
		if diff := cmp.Diff([]quota.Cooldown{test.account, test.limit}, []quota.Cooldown{account, limit}); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func TestACooldownHoldsUntilItsEndUnlessTheClockJumpsBack(t *testing.T) {
	c := cooldown(quota.SourceReset, time.Hour, true)
	for after, want := range map[time.Duration]bool{0: true, time.Hour - 1: true, time.Hour: false, -time.Second: true, -time.Minute: false, -400 * day: false} {
		if got := c.Active(now().Add(after)); got != want {
			t.Errorf("after %v: active is %v", after, got)
		}
	}
}

func TestANewRefusalNeverShortensACooldown(t *testing.T) {
	hour := cooldown(quota.SourceRetryAfter, time.Hour, false)
	for length, want := range map[time.Duration]time.Duration{time.Second: time.Hour, day: day} {
		if got := hour.Extended(cooldown(quota.SourceDefault, length, false)).Until.Sub(now()); got != want {
			t.Errorf("extended by %v, it lasts %v; want %v", length, got, want)
		}
	}
	if got := hour.Extended(quota.Cooldown{}); got != hour {
		t.Errorf("extended by nothing, it is %v", got)
	}
}
