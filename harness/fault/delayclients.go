package fault

import (
	"time"

	"github.com/stoat-harness/stoat/harness/tap"
)

// DelayClients holds each frame to and from the clients, or all clients, for latency give or take jitter.
func DelayClients(latency, jitter time.Duration, clients ...Client) Fault {
	link := onLinks(clients, func(t *tap.Tap, chosen func(string) bool) tap.Handle { return t.Delay(chosen, latency, jitter) })
	return Fault{"client-delay", link.target(), link}
}
