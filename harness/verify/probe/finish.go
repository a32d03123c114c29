package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

// AwaitReplicas gives a virtual host's queues their time to have so many replicas in step, and says which are.
type AwaitReplicas func(ctx context.Context, vhost string, wanted map[string]int) (cluster.Replicas, error)

// Finish follows the heal. It records the replicas while the backlog is there, sees each queue take
// messages again, reads all to their end, and stops the clients.
func (t *Traffic) Finish(ctx context.Context, awaitReplicas AwaitReplicas) error {
	t.enter(after)
	if err := t.recordReplicas(ctx, awaitReplicas); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{t.awaitConfirms, t.endPublishing, t.drain} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	t.Stop()
	return nil
}

func (t *Traffic) recordReplicas(ctx context.Context, awaitReplicas AwaitReplicas) error {
	node, err := t.cluster.Nodes[0].View(ctx)
	if err != nil {
		return err
	}
	canMirror := topology.Definitions{Version: node.Version}.Major() < 4
	for _, v := range t.plan.vhosts {
		wanted := map[string]int{}
		for _, q := range v.queues {
			switch {
			case q.Replicas < 2 || q.Gone || q.Doubt != "":
			case q.Settings.Mirrored && (q.Settings.ManualSync || !canMirror):
				wanted[q.Declared.Name] = 1 // waiting would change nothing
			default:
				wanted[q.Declared.Name] = q.Replicas
			}
		}
		if len(wanted) == 0 {
			continue
		}
		replicas, err := awaitReplicas(ctx, v.name, wanted)
		if err != nil {
			return err
		}
		for _, q := range v.queues {
			if wanted[q.Declared.Name] > 0 {
				t.recordReplicasOf(q, replicas)
			}
		}
	}
	return nil
}

func (t *Traffic) recordReplicasOf(q *Queue, replicas cluster.Replicas) {
	_, view, err := replicas.Leader(q.Declared.Name)
	backlog := min(int(q.confirmed[before].Load()+q.confirmed[during].Load()-q.finished.Load()), view.Messages)
	synced := replicas.Synced[q.Declared.Name]
	if err != nil || backlog <= 0 && len(synced) >= q.Replicas {
		return // its messages have expired or are lost, and an empty replica is always in sync
	}
	q.Behind = max(q.Replicas-len(synced), 0)
	t.record(history.Event{Type: history.Queue, Queue: q.ID, Replicas: q.Replicas})
	for _, node := range t.cluster.Nodes {
		t.record(history.Event{Type: history.Replica, Queue: q.ID, Node: node.Name, Synced: new(slices.Contains(synced, node.Name)), Backlog: new(max(backlog, 0))})
	}
}

func (t *Traffic) awaitConfirms(ctx context.Context) error {
	return t.demand(ctx, t.underLoad(func(q *Queue) error {
		if q.confirmed[after].Load() == 0 {
			return errors.New("it confirmed nothing after the heal")
		}
		return nil
	}))
}

// endPublishing gives the clients some time to finish by themselves. Then it stops the publishers, so that
// no confirm can follow the drain, and frees the readers that the broker has stranded.
func (t *Traffic) endPublishing(ctx context.Context) error {
	t.enter(ended)
	t.draining.Store(true)
	unanswered, empty := errors.New("unanswered"), t.emptiness()
	var unread map[*Queue]error
	left, err := t.awaitEach(ctx, stallLimit, func(ctx context.Context) func(*Queue) error {
		waiting, holds := map[*Queue]error{}, empty(ctx)
		for _, p := range t.publishers {
			for index, route := range p.vhost.routes {
				for _, q := range route.queues {
					if p.unanswered[index].Load() > 0 {
						waiting[q] = unanswered
					}
				}
			}
		}
		unread = map[*Queue]error{}
		return func(q *Queue) error {
			unread[q] = holds(q)
			return cmp.Or(waiting[q], unread[q])
		}
	})
	t.publishing.end()
	for q, why := range left {
		q.Unanswered = errors.Is(why, unanswered)
		// Ending the subscription would delete an auto-delete queue, and only classic queues can be such.
		if channel := q.channel.Load(); unread[q] != nil && q.Settings.Type != topology.Classic && !q.WaitsForTarget() && channel != nil {
			q.Stranded = true
			go channel.Close()
		}
	}
	return err
}

// drain records the queues that were read to their end.
func (t *Traffic) drain(ctx context.Context) error {
	if err := t.demand(ctx, t.emptiness()); err != nil {
		return err
	}
	t.spreadDoubt()
	for _, q := range t.plan.Queues {
		q.Returned = int(q.returned.Load())
		if t.record(q.rules()); q.Doubt == "" {
			t.record(history.Event{Type: history.Drained, Queue: q.ID})
		}
	}
	return nil
}

// spreadDoubt follows dead letters both ways: one that is missing may be in either queue.
func (t *Traffic) spreadDoubt() {
	for spreading := true; spreading; {
		spreading = false
		for _, q := range t.plan.Queues {
			for _, next := range q.DeadLetters {
				if (q.Lapses || q.Settings.DeliveryLimit != nil) && (q.Doubt == "") != (next.Doubt == "") {
					reason := q.Label + " dead-letters to " + next.Label + ", and only one of them was exercised"
					t.doubt(q, reason)
					t.doubt(next, reason)
					spreading = true
				}
			}
		}
	}
}

// emptiness takes two looks in a row without a delivery, since a dead letter may be between two queues during one.
func (t *Traffic) emptiness() func(context.Context) func(*Queue) error {
	empty := t.onBroker(func(_ context.Context, q *Queue, _ *cluster.Node, view cluster.QueueView) error {
		switch stream := q.Settings.Type == topology.Stream; {
		case stream && int(q.position.Load()) < view.Written:
			return fmt.Errorf("it was read to offset %d of %d", q.position.Load(), view.Written)
		case !stream && (view.Messages > 0 || view.Position < view.Written):
			return fmt.Errorf("it kept %d messages that it did not deliver", view.Messages)
		}
		return nil
	})
	emptyAt := map[*Queue]int64{}
	return func(ctx context.Context) func(*Queue) error {
		lacks := empty(ctx)
		return func(q *Queue) error {
			earlier, wasEmpty := emptyAt[q]
			if err := lacks(q); err != nil {
				delete(emptyAt, q)
				return err
			}
			if emptyAt[q] = q.delivered.Load(); !wasEmpty || earlier != emptyAt[q] {
				return errors.New("its deliveries went on")
			}
			return nil
		}
	}
}
