package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// toPeers lists both ends of each connection of Erlang's distribution, which listens on port 25672.
const toPeers = `ss --no-header --tcp --numeric state established '( sport = :25672 or dport = :25672 )' and not dst "$1" and not dst 127.0.0.0/8`

// ResetLinks sends a TCP reset on every connection between a node and its peers. They may reconnect at once.
func ResetLinks(node *cluster.Node) Fault {
	return Fault{"reset-links", node.Name, &resetLinks{partition: cutOff(node), node: node}}
}

type resetLinks struct {
	partition // for its cure
	node      *cluster.Node
	doomed    []link
}

// link is a connection's two ends, each an address and a port.
type link struct{ local, peer string }

// Inject has the node answer the next packet of each connection with a reset. The peer's kernel then
// does the same to the node. `ss --kill` would need an option that Docker Desktop's kernel lacks.
func (r *resetLinks) Inject(ctx context.Context, stage *Stage) (err error) {
	if r.doomed, err = r.openLinks(ctx); err != nil {
		return err
	}
	var rules strings.Builder
	for _, l := range r.doomed {
		peer, peerPort, _ := strings.Cut(l.peer, ":")
		_, localPort, _ := strings.Cut(l.local, ":")
		fmt.Fprintf(&rules, "ip saddr %s tcp sport %s tcp dport %s tcp flags & rst == 0 reject with tcp reset\n", peer, peerPort, localPort)
	}
	return filterInput(ctx, stage, r.node, rules.String())
}

func (r *resetLinks) Evidence(ctx context.Context, _ *Stage) (string, error) {
	open, err := r.openLinks(ctx)
	if err != nil {
		return "", err
	}
	if len(r.doomed) == 0 {
		r.doomed = open
	}
	if len(r.doomed) == 0 || slices.ContainsFunc(r.doomed, func(l link) bool { return slices.Contains(open, l) }) {
		return "", Absent("%s has the connections %v", r.node, open)
	}
	return fmt.Sprintf("all %d of its connections to its peers are gone", len(r.doomed)), nil
}

func (r *resetLinks) openLinks(ctx context.Context) (links []link, err error) {
	listing, err := r.node.Shell(ctx, toPeers, r.node.IP)
	for line := range strings.Lines(listing) {
		var queued int
		var local, peer string
		if _, err := fmt.Sscan(line, &queued, &queued, &local, &peer); err != nil {
			return nil, fmt.Errorf("ss printed %q: %w", line, err)
		}
		links = append(links, link{local, peer})
	}
	return links, err
}
