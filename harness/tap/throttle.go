package tap

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A throttled link passes its bytes in this many pieces a second, and may burst by one piece.
const piecesPerSecond = 20

// Throttle caps each direction of the chosen clients' open and new connections at bytesPerSecond,
// which is at least 1. Where caps overlap, only the lowest bites.
func (t *Tap) Throttle(match func(client string) bool, bytesPerSecond int) Handle {
	return t.apply(&throttle{bytesPerSecond: max(bytesPerSecond, 1)}, match)
}

type throttle struct {
	bytesPerSecond int

	mu        sync.Mutex
	heldBytes int
	heldFor   time.Duration
}

func tightestThrottle(l *link) (tightest *throttle) {
	for t := range faultsOf[*throttle](l) {
		if tightest == nil || t.bytesPerSecond < tightest.bytesPerSecond {
			tightest = t
		}
	}
	return tightest
}

func (t *throttle) Evidence() (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.heldBytes == 0 {
		return "", false
	}
	return fmt.Sprintf("held back %d bytes for %s in all, to keep a cap of %d a second",
		t.heldBytes, t.heldFor.Round(time.Microsecond), t.bytesPerSecond), true
}

// pacer keeps one direction of one link under a throttle.
type pacer struct {
	throttle *throttle
	limiter  *rate.Limiter
	lastPass time.Time
}

// admit waits until some of the wanted bytes may pass, and says how many.
func (p *pacer) admit(ctx context.Context, t *throttle, wanted int) int {
	if t == nil {
		return wanted
	}
	now := time.Now()
	if t != p.throttle {
		*p = pacer{t, rate.NewLimiter(rate.Limit(t.bytesPerSecond), max(t.bytesPerSecond/piecesPerSecond, 1)), now}
	}
	size := min(wanted, p.limiter.Burst())
	if wait := p.limiter.ReserveN(now, size).DelayFrom(now); wait > 0 && sleep(ctx, wait) {
		t.mu.Lock()
		t.heldBytes += size
		t.heldFor += time.Since(p.lastPass)
		t.mu.Unlock()
	}
	p.lastPass = time.Now()
	return size
}
