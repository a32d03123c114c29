package fault

import (
	"context"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/tap"
)

// clientLink is a fault that the tap applies to the connections of some clients, or of all.
type clientLink struct {
	clients []string
	apply   func(*tap.Tap, func(client string) bool) tap.Handle
	handle  tap.Handle
}

func onLinks(clients []Client, apply func(*tap.Tap, func(string) bool) tap.Handle) *clientLink {
	link := &clientLink{apply: apply}
	for _, client := range clients {
		link.clients = append(link.clients, client.Process().Name())
	}
	return link
}

func (l *clientLink) target() string {
	if len(l.clients) == 0 {
		return "all clients"
	}
	return strings.Join(l.clients, ", ")
}

func (l *clientLink) chosen(client string) bool {
	return len(l.clients) == 0 || slices.Contains(l.clients, client)
}

func (l *clientLink) Inject(_ context.Context, stage *Stage) error {
	l.handle = l.apply(stage.Tap, l.chosen)
	return nil
}

func (l *clientLink) Evidence(context.Context, *Stage) (string, error) {
	if l.handle != nil {
		if evidence, bit := l.handle.Evidence(); bit {
			return evidence, nil
		}
	}
	return "", Absent("the tap has touched no frame")
}

func (l *clientLink) Heal(context.Context, *Stage) error {
	if l.handle != nil {
		l.handle.Remove()
	}
	return nil
}
