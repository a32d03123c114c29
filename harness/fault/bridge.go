package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// Bridge parts a node's peers from each other, so that they see only it.
func Bridge(middle *cluster.Node) Fault {
	links := deafTo{}
	ends := middle.Peers()
	for _, end := range ends {
		for _, other := range ends {
			if other != end {
				links[end] = append(links[end], other)
			}
		}
	}
	return Fault{"partition-bridge", names(ends), partition{firewall{links: links}, ends}}
}
