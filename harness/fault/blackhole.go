package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/tap"
)

// BlackHole makes the open connections of the clients, or of all clients, swallow everything
// without a sound. It has bitten once each client's heartbeats have found it.
func BlackHole(clients ...Client) Fault {
	link := onLinks(clients, (*tap.Tap).BlackHole)
	return Fault{"client-black-hole", link.target(), &blackHole{link, map[string]int{}}}
}

type blackHole struct {
	*clientLink
	connections map[string]int
}

func (b *blackHole) Evidence(ctx context.Context, stage *Stage) (string, error) {
	var unaware []string
	for _, process := range stage.Clients() {
		if !b.chosen(process.Name()) {
			continue
		}
		health, err := process.Health(ctx)
		if err != nil {
			return "", err
		}
		if b.handle == nil {
			b.connections[process.Name()] = health.Connections
		}
		if health.Connections == b.connections[process.Name()] {
			unaware = append(unaware, process.Name())
		}
	}
	if len(unaware) > 0 {
		return "", Absent("%v have not connected anew", unaware)
	}
	return b.clientLink.Evidence(ctx, stage)
}
