package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
)

// Leader waits until the nodes agree on a live leader, and returns it.
func (q *Queue) Leader() *cluster.Node {
	ginkgo.GinkgoHelper()
	leader, _ := q.awaitLeader()
	return leader
}

// LeaderFirst lists all nodes, with the leader first.
func (q *Queue) LeaderFirst() []*cluster.Node {
	ginkgo.GinkgoHelper()
	nodes := q.run.Nodes()
	q.run.unlessStuck(func() {
		leader := q.Leader()
		nodes = append([]*cluster.Node{leader}, leader.Peers()...)
	})
	return nodes
}

// Follower is a node that is up and has a replica, but does not lead.
func (q *Queue) Follower() *cluster.Node {
	ginkgo.GinkgoHelper()
	leader, view := q.awaitLeader()
	for _, node := range leader.Peers() {
		if node.Up() && slices.Contains(view.Members, node.ErlangName()) {
			return node
		}
	}
	q.run.must(fmt.Errorf("%s has no follower that is up; its replicas are on %v", q.name, view.Members))
	return nil
}

// ExpectLeader expects a node to be the leader.
func (q *Queue) ExpectLeader(node *cluster.Node) {
	ginkgo.GinkgoHelper()
	leader := q.Leader()
	q.run.Expect(fmt.Sprintf("%s leads %s", node, q.name), leader == node, leader)
}

// ExpectBacklog expects the leader to hold at least so many messages.
func (q *Queue) ExpectBacklog(least int) {
	ginkgo.GinkgoHelper()
	_, view := q.awaitLeader()
	q.run.Expect(fmt.Sprintf("%s holds %d messages or more", q.name, least), view.Messages >= least, view.Messages)
}

// AwaitNewLeader waits until another node has taken over.
func (q *Queue) AwaitNewLeader(old *cluster.Node) {
	ginkgo.GinkgoHelper()
	q.run.Await(fmt.Sprintf("a node other than %s to lead %s", old, q.name), func(ctx context.Context) error {
		// The old leader is not asked: cut off, it keeps a question waiting.
		leader, _, err := q.run.cluster.Queues(ctx, q.run.vhost, old.Peers()...).Leader(q.name)
		if err == nil {
			q.noteLeader(leader)
		}
		return err
	})
}

func (q *Queue) awaitLeader() (leader *cluster.Node, view cluster.QueueView) {
	ginkgo.GinkgoHelper()
	q.run.Await("a leader of "+q.name, func(ctx context.Context) (err error) {
		leader, view, err = q.run.cluster.Queues(ctx, q.run.vhost).Leader(q.name)
		return err
	})
	q.noteLeader(leader)
	return leader, view
}

func (q *Queue) noteLeader(leader *cluster.Node) {
	if leader == q.leader {
		return
	}
	if q.leader != nil {
		q.run.step(fmt.Sprintf("%s now leads %s", leader, q.name))
	}
	q.leader = leader
	q.run.history.Record(history.Event{Type: history.Leader, Queue: q.name, Node: leader.Name})
}
