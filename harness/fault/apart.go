package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// Apart parts each of the nodes from all the others, so that no side has a majority.
func Apart(nodes ...*cluster.Node) Fault {
	links := deafTo{}
	for _, node := range nodes {
		links[node] = node.Peers()
	}
	return Fault{"partition-apart", names(nodes), partition{links: links, losers: nodes[1:]}}
}
