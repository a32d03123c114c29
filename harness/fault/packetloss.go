package fault

import (
	"fmt"
	"math"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// LosePackets drops a percentage of the packets between a node and its peers, at random.
func LosePackets(node *cluster.Node, percent int) Fault {
	// `meta random` is in every kernel that has nftables. Docker Desktop's has been built without `numgen`.
	return Fault{"packet-loss", node.Name, firewall{around(node), fmt.Sprintf("meta random < %d", math.MaxUint32*int64(min(percent, 100))/100)}}
}
