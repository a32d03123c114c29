package tap

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// Delay holds frames for latency, give or take up to jitter, in each direction of the chosen
// clients' open and new connections. Frames keep their order and wait side by side, so the
// link is long, not narrow. Delays that overlap add up.
func (t *Tap) Delay(match func(client string) bool, latency, jitter time.Duration) Handle {
	return t.apply(&delay{latency: latency, jitter: jitter.Abs()}, match)
}

type delay struct {
	latency, jitter time.Duration

	mu                sync.Mutex
	frames            int
	totalSeconds      float64
	shortest, longest time.Duration
}

// drawDelays gives the delays that hold up the next batch, and for how long in all.
func drawDelays(l *link) (delays []*delay, total time.Duration) {
	for d := range faultsOf[*delay](l) {
		if wait := d.latency - d.jitter + rand.N(2*d.jitter+1); wait > 0 {
			delays, total = append(delays, d), total+wait
		}
	}
	return delays, total
}

func (d *delay) note(frames int, held time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frames == 0 {
		d.shortest = held
	}
	d.frames += frames
	d.totalSeconds += held.Seconds() * float64(frames)
	d.shortest, d.longest = min(d.shortest, held), max(d.longest, held)
}

func (d *delay) Evidence() (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frames == 0 {
		return "", false
	}
	return fmt.Sprintf("delayed %d frames by %.1f ms on average (%.1f to %.1f ms)",
		d.frames, 1000*d.totalSeconds/float64(d.frames), 1000*d.shortest.Seconds(), 1000*d.longest.Seconds()), true
}
