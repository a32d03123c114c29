package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// CutOff parts a node from all its peers. Clients still reach it. Given a queue's leader it forces
// an election, and given a follower it leaves that node and its clients in the minority.
func CutOff(node *cluster.Node) Fault { return Fault{"partition", node.Name, cutOff(node)} }

func cutOff(node *cluster.Node) partition {
	return partition{links: around(node), losers: []*cluster.Node{node}}
}
