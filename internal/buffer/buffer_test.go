package buffer

import (
	"errors"
	"strings"
	"testing"
	"testing/iotest"
)

func TestABufferHasRoomWithLittleToSpare(t *testing.T) {
	for n := minSize; n < 1<<30; n += n/7 + 1 {
		class, room := classOf(n)
		if again, _ := classOf(room); room < n || room > n+n/4 || again != class {
			t.Errorf("%d bytes get %d, in class %d", n, room, class)
		}
	}
}

func TestReadAllKeepsToTheLimitsAndGivesEverythingBack(t *testing.T) {
	text := strings.Repeat("x", 100_000)
	for name, c := range map[string]struct {
		size, limit int
		total       int64
		want        error
	}{
		"known length":        {len(text), len(text), 0, nil},
		"unknown length":      {0, len(text), 0, nil},
		"declared too large":  {len(text), len(text) - 1, 0, ErrTooLarge},
		"found too large":     {0, len(text) - 1, 0, ErrTooLarge},
		"the pool is filled":  {len(text), len(text), 50_000, ErrFull},
		"filled as it swells": {0, len(text), 50_000, ErrFull},
	} {
		var p Pool
		p.SetLimit(c.total)
		b, err := p.ReadAll(iotest.HalfReader(strings.NewReader(text)), c.size, c.limit)
		if !errors.Is(err, c.want) || err == nil && string(b.B) != text {
			t.Errorf("%s: got %v, want the text or %v", name, err, c.want)
		}
		if b.Release(); p.Lent() != 0 {
			t.Errorf("%s: %d bytes are still lent", name, p.Lent())
		}
	}
}
