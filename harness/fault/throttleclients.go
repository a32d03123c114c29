package fault

import "github.com/stoat-harness/stoat/harness/tap"

// ThrottleClients caps each direction of the links of the clients, or of all clients.
func ThrottleClients(bytesPerSecond int, clients ...Client) Fault {
	link := onLinks(clients, func(t *tap.Tap, chosen func(string) bool) tap.Handle { return t.Throttle(chosen, bytesPerSecond) })
	return Fault{"client-bandwidth-cap", link.target(), link}
}
