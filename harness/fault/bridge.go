package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// Bridge parts a node's peers from each other, so that they see only it.
func Bridge(middle *cluster.Node) Fault { return bridge(middle, false) }

// BriefBridge is a Bridge whose heal does not wait for the nodes to act on it. That often aborts autoheal.
func BriefBridge(middle *cluster.Node) Fault { return bridge(middle, true) }

func bridge(middle *cluster.Node, brief bool) Fault {
	links := deafTo{}
	ends := middle.Peers()
	for _, end := range ends {
		for _, other := range ends {
			if other != end {
				links[end] = append(links[end], other)
			}
		}
	}
	return Fault{"partition-bridge", names(ends), partition{links: links, losers: ends, brief: brief}}
}
