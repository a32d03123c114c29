package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

const reconnect = `% part from every peer, and connect again at once
Peers = nodes(),
[erlang:disconnect_node(Peer) || Peer <- Peers],
[net_kernel:connect_node(Peer) || Peer <- Peers]`

// Blip has a node close its connections to its peers and open new ones at once, which is too
// quick for pause_minority.
func Blip(node *cluster.Node) Fault {
	return Fault{"blip", node.Name, &blip{resetLinks{partition: cutOff(node), node: node}}}
}

type blip struct{ resetLinks }

func (b *blip) Inject(ctx context.Context, _ *Stage) error {
	return b.node.Eval(ctx, nil, reconnect)
}
