package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
)

// Replicas is one look at a virtual host's queues, with the nodes whose replica had caught up.
type Replicas struct {
	Queues
	Synced map[string][]string `json:"synced"`
}

// AwaitSynced waits until each queue has the wanted number of replicas that have caught up. With
// no wishes, every member of every queue must have. It returns its last full look, also on a timeout.
func (c *Cluster) AwaitSynced(ctx context.Context, vhost string, limit time.Duration, wanted map[string]int) (last Replicas, err error) {
	earlier := c.Queues(ctx, vhost)
	err = await.Until(ctx, limit, "the replicas to catch up", func(ctx context.Context) error {
		now := c.Queues(ctx, vhost)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		last = Replicas{now, map[string][]string{}}
		wishes := wanted
		if wishes == nil {
			wishes = now.memberCounts()
		}
		var behind error
		var leaderless bool
		for _, queue := range slices.Sorted(maps.Keys(wishes)) {
			for _, node := range c.Nodes {
				if now.synced(queue, node, earlier) {
					last.Synced[queue] = append(last.Synced[queue], node.Name)
				}
			}
			if len(last.Synced[queue]) < wishes[queue] {
				behind = fmt.Errorf("%s is synced on %v, and should be on %d nodes", queue, last.Synced[queue], wishes[queue])
			}
			if _, _, err := earlier.Leader(queue); err != nil {
				leaderless = true
			}
		}
		if leaderless { // the first look gave no mark to reach
			earlier = now
		}
		return behind
	})
	return last, err
}

func (q Queues) memberCounts() map[string]int {
	counts := map[string]int{}
	for _, views := range q.Views {
		for queue, view := range views {
			counts[queue] = max(counts[queue], len(view.Members))
		}
	}
	return counts
}

// synced says whether every node agrees that a node's replica has caught up. Under load a
// replica always trails a little, so a log replica must have applied all that the leader had
// written at the first look. Being online is not enough.
func (q Queues) synced(queue string, node *Node, earlier Queues) bool {
	leader, led, err := q.Leader(queue)
	_, was, earlierErr := earlier.Leader(queue)
	if err != nil || earlierErr != nil || len(q.Silent) > 0 {
		return false
	}
	for _, all := range q.Views {
		view := all[queue]
		if !slices.Contains(view.Members, node.ErlangName()) {
			return false
		}
		if view.Type == "classic" && node != leader && !slices.Contains(view.SyncedMirrors, node.ErlangName()) {
			return false
		}
	}
	own := q.Views[node.Name][queue]
	return own.Leader == leader.ErlangName() && (own.Leads || own.Following) && own.Term == led.Term && own.Position >= was.Written
}
