package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

const (
	leastBacklog = 15
	// patience is how long the last queue may take after any other got further.
	patience = 30 * time.Second
	// stallLimit is how long a whole cluster may leave a client waiting.
	stallLimit = 10 * time.Second
)

// Observed is what a trial saw of a queue, beside its messages.
type Observed struct {
	// Doubt says why the trial proves nothing about it.
	Doubt string
	// Replicas is how many it had before the fault, and Behind how many of those did not catch up.
	Replicas, Behind int
	// Gone and Unbound say that it, or the way to it, had to be declared again.
	Gone, Unbound bool
	// Returned counts its messages that came back as unroutable.
	Returned int
	// Unanswered and Stranded say that the healed cluster left a publisher or the reader waiting.
	Unanswered, Stranded bool
}

func (t *Traffic) doubt(q *Queue, reason string) {
	if q.Doubt == "" {
		q.Doubt = reason
		t.record(history.Event{Type: history.Doubt, Reason: q.ID + ": " + reason})
	}
}

// awaitEach waits until no queue lacks anything, or until none has got further for some time. It returns those that still do.
func (t *Traffic) awaitEach(ctx context.Context, limit time.Duration, look func(context.Context) (lacks func(*Queue) error)) (map[*Queue]error, error) {
	var left map[*Queue]error
	fewest, since := len(t.plan.Queues), time.Now()
	err := await.Until(ctx, time.Hour, "the probes", func(ctx context.Context) error {
		lacks := look(ctx)
		left = map[*Queue]error{}
		for _, q := range t.plan.Queues {
			if err := lacks(q); err != nil && q.Doubt == "" {
				left[q] = err
			}
		}
		if len(left) < fewest {
			fewest, since = len(left), time.Now()
		}
		if len(left) > 0 && time.Since(since) < limit {
			return fmt.Errorf("%d queues to go", len(left))
		}
		return nil
	})
	return left, err
}

// demand is awaitEach for something without which a queue has not been exercised.
func (t *Traffic) demand(ctx context.Context, look func(context.Context) func(*Queue) error) error {
	left, err := t.awaitEach(ctx, patience, look)
	for _, q := range t.plan.Queues {
		if left[q] != nil && err == nil {
			t.doubt(q, left[q].Error())
		}
	}
	return err
}

// underLoad looks at the clients alone, and keeps the publishers busy meanwhile.
func (t *Traffic) underLoad(lacks func(*Queue) error) func(context.Context) func(*Queue) error {
	var last time.Time
	return func(context.Context) func(*Queue) error {
		if time.Since(last) > 500*time.Millisecond {
			last = time.Now()
			t.burst()
		}
		return lacks
	}
}

// onBroker looks at what each queue's live leader says.
func (t *Traffic) onBroker(lacks func(context.Context, *Queue, *cluster.Node, cluster.QueueView) error) func(context.Context) func(*Queue) error {
	return func(ctx context.Context) func(*Queue) error {
		states := map[string]cluster.Queues{}
		for _, v := range t.plan.vhosts {
			states[v.name] = t.cluster.Queues(ctx, v.name)
		}
		return func(q *Queue) error {
			leader, view, err := states[q.Route.Vhost].Leader(q.Declared.Name)
			if errors.Is(err, cluster.ErrNoSuchQueue) {
				return errors.New("the broker has no such queue")
			} else if err != nil {
				return errors.New("it has no leader that the nodes agree on")
			}
			return lacks(ctx, q, leader, view)
		}
	}
}

// AwaitBacklog waits until each queue has its replicas, a reader, and confirmed messages to lose.
func (t *Traffic) AwaitBacklog(ctx context.Context) error {
	err := t.demand(ctx, t.onBroker(func(_ context.Context, q *Queue, _ *cluster.Node, view cluster.QueueView) error {
		// Which of two tied policies applies is the broker's choice.
		if q.Replicas = len(view.Members); q.Settings.Mirrored && len(q.Settings.TiedPolicies) == 0 && len(view.SyncedMirrors)+1 < q.Settings.Replicas {
			return fmt.Errorf("it has %d synchronised mirrors, and its policy asks for %d", len(view.SyncedMirrors), q.Settings.Replicas-1)
		}
		return nil
	}))
	return errors.Join(err, t.demand(ctx, t.underLoad(func(q *Queue) error {
		if backlog := q.owed() - q.finished.Load(); backlog < leastBacklog {
			return fmt.Errorf("it confirmed %d probes through exchange %q with key %q, and %d came back", q.owed(), q.Route.Exchange, q.Route.Key, q.returned.Load())
		} else if q.delivered.Load() == 0 {
			return errors.New("it delivered no probe")
		}
		return nil
	})))
}

// Aim sees to it that one node leads every queue, since a fault that misses a leader proves little.
func (t *Traffic) Aim(ctx context.Context, victim *cluster.Node) error {
	return t.demand(ctx, t.onBroker(func(ctx context.Context, q *Queue, leader *cluster.Node, _ cluster.QueueView) error {
		if leader == victim {
			return nil
		}
		fault.OfferLeadership(ctx, q.Route.Vhost, q.Declared.Name, victim)
		return fmt.Errorf("%s leads it, and the fault takes %s", leader, victim)
	}))
}

// Brace puts messages in flight for the fault that follows at once.
func (t *Traffic) Brace() {
	t.enter(during)
	t.burst()
}

// Endure gives the replicated queues time to take messages under the fault. Whether they do is no part of the verdict.
func (t *Traffic) Endure(ctx context.Context) error {
	if len(t.cluster.Up()) <= len(t.cluster.Nodes)/2 {
		return nil
	}
	earlier := map[*Queue]int64{}
	for _, q := range t.plan.Queues {
		earlier[q] = q.confirmed[during].Load()
	}
	_, err := t.awaitEach(ctx, stallLimit, t.underLoad(func(q *Queue) error {
		if q.Replicas > 1 && q.confirmed[during].Load() < earlier[q]+window {
			return errors.New("too few confirms")
		}
		return nil
	}))
	return err
}

// Missing notes which queues and routes a healed cluster no longer has, and says whether there are any.
func (t *Traffic) Missing(left topology.Definitions) (some bool) {
	model := topology.NewModel(left)
	for _, q := range t.plan.Queues {
		_, exists := model.Queue(q.Route.Vhost, q.Declared.Name)
		reached, _ := model.Route(q.Route) // a missing exchange reaches nothing
		q.Gone, q.Unbound = !exists, exists && !slices.Contains(reached, q.Declared.Name)
		some = some || q.Gone || q.Unbound
	}
	return some
}
