package fault

import "github.com/stoat-harness/stoat/harness/tap"

// ResetClients sends one TCP reset to both ends of the connections of the clients, or of all clients.
func ResetClients(clients ...Client) Fault {
	link := onLinks(clients, func(t *tap.Tap, chosen func(string) bool) tap.Handle {
		reset := t.Reset(chosen)
		reset.Remove()
		return reset
	})
	return Fault{"client-reset", link.target(), link}
}
