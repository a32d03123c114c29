package fault

import (
	"fmt"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// LosePackets drops a percentage of the packets between a node and its peers, at random.
func LosePackets(node *cluster.Node, percent int) Fault {
	return Fault{"packet-loss", node.Name, firewall{around(node), fmt.Sprintf("numgen random mod 100 < %d", percent)}}
}
