package quota_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ocxproxy/ocx-proxy/quota"
)

const day = 24 * time.Hour

func now() time.Time { return time.Unix(1_800_000_000, 0).UTC() }

// window makes a window that resets in a while, or at no known time if that is 0.
func window(name string, used float64, resetsIn time.Duration) quota.Window {
	w := quota.Window{Name: name, UsedPercent: used}
	if resetsIn != 0 {
		w.ResetsAt = now().Add(resetsIn)
	}
	return w
}

func TestTheScoreIsTheFullestWindow(t *testing.T) {
	tests := []struct {
		name    string
		windows quota.Windows
		score   float64
		known   bool
	}{
		{"no windows", nil, 0, false},
		{"short is fuller", quota.Windows{window(quota.Short, 70, time.Hour), window(quota.Weekly, 20, day)}, 70, true},
		{"weekly is fuller", quota.Windows{window(quota.Short, 10, time.Hour), window(quota.Weekly, 20, day)}, 20, true},
		{"monthly alone", quota.Windows{window(quota.Monthly, 5, 0)}, 5, true},
		{"short alone says too little", quota.Windows{window(quota.Short, 99, time.Hour)}, 99, false},
		{"short alone but full", quota.Windows{window(quota.Short, 100, time.Hour)}, 100, true},
		{"a reset has passed", quota.Windows{window(quota.Short, 100, -time.Second), window(quota.Weekly, 20, day)}, 20, true},
		{"a reset is now", quota.Windows{{Name: quota.Weekly, UsedPercent: 100, ResetsAt: now()}}, 0, true},
	}
	for _, test := range tests {
		if score, known := test.windows.Score(now()); score != test.score || known != test.known {
			t.Errorf("%s: got %v, %v; want %v, %v", test.name, score, known, test.score, test.known)
		}
	}
}

func TestALevelIsReachedUntilItsLastWindowResets(t *testing.T) {
	windows := quota.Windows{window(quota.Short, 95, time.Hour), window(quota.Weekly, 90, day)}
	for level, want := range map[float64]time.Time{90: now().Add(day), 95: now().Add(time.Hour), 96: {}} {
		if until, reached := windows.Reached(level, now()); !until.Equal(want) || reached == want.IsZero() {
			t.Errorf("at %v: got %v, %v; want %v", level, until, reached, want)
		}
	}
}

func TestTheNextResetIsInTheFutureAndOfANamedWindow(t *testing.T) {
	windows := quota.Windows{window(quota.Short, 0, -time.Hour), window(quota.Weekly, 0, 2*day), window(quota.Monthly, 0, day)}
	got := []time.Time{windows.NextReset(now()), windows.NextReset(now(), quota.Weekly), windows.NextReset(now(), quota.Short)}
	if diff := cmp.Diff([]time.Time{now().Add(day), now().Add(2 * day), {}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithReplacesOnlyTheWindowsNamed(t *testing.T) {
	old := quota.Windows{window(quota.Weekly, 20, day), window(quota.Monthly, 30, day)}
	got := old.With(quota.Windows{window(quota.Weekly, 5, 0), window(quota.Short, 1, 0)})
	if diff := cmp.Diff(quota.Windows{window(quota.Short, 1, 0), window(quota.Weekly, 5, 0), old[1]}, got); diff != "" {
		t.Error(diff)
	}
	if old[0].UsedPercent != 20 {
		t.Errorf("the original changed to %v", old)
	}
}
