package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// OneWay drops what a node sends to its peers, while it still hears them.
func OneWay(mute *cluster.Node) Fault {
	links := deafTo{}
	for _, peer := range mute.Peers() {
		links[peer] = []*cluster.Node{mute}
	}
	return Fault{"partition-one-way", mute.Name, partition{links: links, losers: []*cluster.Node{mute}}}
}
