package harness

import (
	"testing"
	"time"
)

func TestABoundStretchesOnABusyMachineAndIsRenewedByProgress(t *testing.T) {
	for name, c := range map[string]struct {
		beat               time.Duration
		movesUntil, endsAt int
		beats              int
		ranOut             bool
	}{
		"an idle machine":     {beat: time.Second, beats: 15, ranOut: true},
		"a busy machine":      {beat: 5 * time.Second, beats: 12, ranOut: true},
		"progress renews it":  {beat: time.Second, movesUntil: 40, beats: 55, ranOut: true},
		"the wait ends first": {beat: time.Second, endsAt: 14, beats: 14},
	} {
		beats := 0
		ranOut := outwait(15*time.Second, func() int { return min(beats, c.movesUntil) }, func() (time.Duration, bool) {
			beats++
			return c.beat, beats != c.endsAt
		})
		if ranOut != c.ranOut || beats != c.beats {
			t.Errorf("%s: ran out: %t, after %d beats", name, ranOut, beats)
		}
	}
}
