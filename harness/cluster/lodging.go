package cluster

import (
	"context"
	"net/netip"

	"github.com/moby/moby/client"
)

// BuiltPrefix begins the name of an image that is built for a lodging.
const BuiltPrefix = "stoat-built-"

// Lodging is a place on the engine for containers that are no brokers, such as a user's own.
// Whatever carries its labels is removed with the run, by the watchdog if need be.
type Lodging struct {
	Name   string
	Labels map[string]string
	Docker client.APIClient
	// BindIP is where ports are published, and DialHost where they are then reached.
	BindIP   netip.Addr
	DialHost string
}

// Lodge makes a lodging with a name of its own.
func (e *Engine) Lodge() Lodging {
	name := "stoat-" + e.run + "-" + randomName()
	return Lodging{Name: name, Labels: e.labels(e.run, name), Docker: e.docker, BindIP: e.bindIP, DialHost: e.dialHost}
}

// Vacate removes its containers, volumes, networks and images.
func (l Lodging) Vacate(ctx context.Context) error {
	return errorOf(sweep(ctx, l.Docker, clusterLabel, l.Name))
}
