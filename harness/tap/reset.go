package tap

import (
	"fmt"
	"sync/atomic"
)

// Reset sends a TCP RST to both ends of the chosen clients' open connections, and of each new one
// as soon as it gives its name. So these clients stay away until Remove: for a single reset, call
// Remove at once. It also ends a connection that is in a black hole.
func (t *Tap) Reset(match func(client string) bool) Handle {
	return t.apply(&reset{}, match)
}

type reset struct {
	connections atomic.Int64
}

func (r *reset) attach(l *link) bool {
	if !l.closing.Swap(true) {
		// Silence keeps the pump that wakes first from sending a FIN ahead of the other end's RST.
		l.silent.Store(true)
		l.severed.Store(true)
		_, _ = l.client.SetLinger(0), l.broker.SetLinger(0)
		l.end()
		_, _ = l.client.Close(), l.broker.Close()
		r.connections.Add(1)
	}
	return false
}

func (r *reset) Evidence() (string, bool) {
	count := r.connections.Load()
	if count == 0 {
		return "", false
	}
	return fmt.Sprintf("connections reset: %d", count), true
}
