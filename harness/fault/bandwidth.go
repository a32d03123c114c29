package fault

import (
	"fmt"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// CapBandwidth polices each link between a node and its peers: what exceeds the rate is dropped, and TCP slows down.
func CapBandwidth(node *cluster.Node, bytesPerSecond int) Fault {
	// The burst lets through the 64 KiB packets that segmentation offload makes, which would otherwise never pass.
	return Fault{"bandwidth-cap", node.Name, firewall{around(node), fmt.Sprintf("limit rate over %d bytes/second burst 70 kbytes", bytesPerSecond)}}
}
