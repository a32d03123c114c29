package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
)

// SyncWithin sets how long replicas have to catch up after a heal. The default is a minute, and the least 2 s.
// A busy machine stretches it.
func (r *Run) SyncWithin(limit time.Duration) { r.syncLimit = limit }

// MustSyncWithin is SyncWithin for faults that are safe only with every replica in step. Once one
// has stayed behind, Inject does nothing more, so that the scenario ends in that violation.
func (r *Run) MustSyncWithin(limit time.Duration) { r.syncLimit, r.mustSync = limit, true }

// recover follows the last heal: it finds every queue again, records the replicas, and frees the consumers.
func (r *Run) recover() {
	ginkgo.GinkgoHelper()
	defer spend(&r.result.Spent.Resyncing, time.Now())
	r.findQueues()
	r.recordReplicas()
	r.tally.setReserving(false)
	r.apps.recover()
	for _, q := range r.openQueues() {
		q.confirmsAtHeal, q.deliveriesAtHeal = r.tally.seen(q.name)
	}
	for _, c := range r.streamingPublishers() {
		c.confirmsAtHeal = r.tally.confirmsTo(c.Process().Name())
	}
}

// findQueues waits for each queue's leader. A queue that the fault destroyed is declared again, as
// an application would, so that what it held is judged lost.
func (r *Run) findQueues() {
	ginkgo.GinkgoHelper()
	var leaderless string
	probe := func(ctx context.Context) error {
		state := r.cluster.Queues(ctx, r.vhost)
		for _, q := range r.openQueues() {
			leader, _, err := state.Leader(q.name)
			if ctx.Err() == nil {
				leaderless = q.name
			}
			if errors.Is(err, cluster.ErrNoSuchQueue) && len(state.Silent) == 0 {
				r.Note(fmt.Sprintf("the queue %s is gone, and is declared again", q.name))
				return errors.Join(err, q.declare(ctx))
			} else if err != nil {
				return err
			}
			q.noteLeader(leader)
		}
		return nil
	}
	r.do("waiting for every queue to have a leader", func(ctx context.Context) error {
		ranOut, err := r.patiently(ctx, electionLimit, neverMoves, func(ctx context.Context) error {
			return await.Until(ctx, actionLimit, "a leader", probe)
		})
		if ranOut {
			return stuck{history.Elects, leaderless, fmt.Sprintf("%s has no leader %s after the cluster was whole again: %v", leaderless, electionLimit, err)}
		}
		return err
	})
	for _, q := range r.openQueues() {
		r.ExpectProgress(history.Elects, q.name, true, "")
	}
}

func (r *Run) recordReplicas() {
	ginkgo.GinkgoHelper()
	wanted := map[string]int{}
	for _, q := range r.openQueues() {
		if q.rules.Replicas > 1 {
			wanted[q.name] = q.rules.Replicas
		}
	}
	if len(wanted) == 0 {
		return
	}
	var replicas cluster.Replicas
	r.do("waiting for the replicas to catch up", func(ctx context.Context) (err error) {
		replicas, err = r.AwaitReplicas(ctx, r.vhost, wanted)
		return err
	})
	r.folder.keepQueueState("after a heal", replicas)
	for _, q := range r.openQueues() {
		if wanted[q.name] == 0 {
			continue
		}
		// Both the clients and the leader must vouch for the backlog.
		_, view, _ := replicas.Leader(q.name)
		reserve, _ := r.tally.reserve(q.name)
		backlog := min(reserve, view.Messages)
		for _, node := range r.cluster.Nodes {
			synced := slices.Contains(replicas.Synced[q.name], node.Name)
			r.history.Record(history.Event{Type: history.Replica, Queue: q.name, Node: node.Name, Synced: &synced, Backlog: &backlog})
		}
		r.behind = r.behind || r.mustSync && len(replicas.Synced[q.name]) < wanted[q.name]
		r.step(fmt.Sprintf("%s is synced on %v, with %s messages from before the heal", q.name, replicas.Synced[q.name], humanize.Comma(int64(backlog))))
	}
}

// AwaitReplicas waits until each queue has so many replicas that have caught up, or until their time is over,
// which a busy machine stretches. Either way it returns what all nodes said last.
func (r *Run) AwaitReplicas(ctx context.Context, vhost string, wanted map[string]int) (replicas cluster.Replicas, err error) {
	bound := max(r.syncLimit, 2*beatRest) // it takes two looks to tell
	ranOut, err := r.patiently(ctx, bound, neverMoves, func(ctx context.Context) (err error) {
		replicas, err = r.cluster.AwaitSynced(ctx, vhost, actionLimit+4*bound, wanted)
		return err
	})
	// A node that gave no answer has not said that its replica is behind.
	if ranOut && len(replicas.Views) == len(r.cluster.Nodes) {
		return replicas, nil
	}
	return replicas, err
}

// openQueues are those that have not been drained for good.
func (r *Run) openQueues() []*Queue {
	return slices.DeleteFunc(slices.Clone(r.queues), func(q *Queue) bool { return q.complete })
}
