package tap

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The evidence names this many ends that gave up.
const maxNamedEnds = 8

// BlackHole makes the chosen clients' open connections swallow everything in both directions.
// No FIN or RST crosses either, so only heartbeats find it. A client that gives up and connects
// again gets through, as when a firewall has forgotten a connection. The swallowed connections
// never recover: Remove closes them.
func (t *Tap) BlackHole(match func(client string) bool) Handle {
	hole := &blackHole{began: time.Now()}
	defer hole.sealed.Store(true)
	return t.apply(hole, match)
}

type blackHole struct {
	began     time.Time
	sealed    atomic.Bool // it takes no more links
	links     atomic.Int64
	swallowed atomic.Int64

	mu     sync.Mutex
	gaveUp []string
}

func (h *blackHole) attach(l *link) bool {
	if h.sealed.Load() || l.closing.Load() {
		return false
	}
	l.silent.Store(true)
	l.severed.Store(true)
	h.links.Add(1)
	return true
}

func (h *blackHole) detach(l *link) {
	for range faultsOf[*blackHole](l) {
		return // another one still holds the link
	}
	l.end()
}

func swallow(l *link, size int) {
	for hole := range faultsOf[*blackHole](l) {
		hole.swallowed.Add(int64(size))
	}
}

func (h *blackHole) noteGaveUp(l *link, who side) {
	end := fmt.Sprintf("client %q", l.Client)
	if who == fromBroker {
		end = fmt.Sprintf("%s, serving %q,", l.Node, l.Client)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.gaveUp = append(h.gaveUp, fmt.Sprintf("%s gave up after %.1f s", end, time.Since(h.began).Seconds()))
}

func (h *blackHole) Evidence() (string, bool) {
	swallowed := h.swallowed.Load()
	if swallowed == 0 {
		return "", false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ends := strings.Join(h.gaveUp[:min(len(h.gaveUp), maxNamedEnds)], "; ")
	if more := len(h.gaveUp) - maxNamedEnds; more > 0 {
		ends += fmt.Sprintf("; so did %d more", more)
	} else if ends == "" {
		ends = "neither side gave up"
	}
	return fmt.Sprintf("swallowed %d bytes (connections: %d); %s", swallowed, h.links.Load(), ends), true
}
