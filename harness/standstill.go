package harness

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// standstillLimit is how long a healed cluster may leave a client waiting for deliveries or confirms that are due.
const standstillLimit = 10 * time.Second

// MayStrandClients opts out of the expectation that the queue's clients get going again by
// themselves. If they do not, the result says so, with the reason.
func (q *Queue) MayStrandClients(reason string) { q.strandingExcuse = reason }

// standstill returns a probe that is true once the broker has stopped serving consumers although it
// has messages for them. That breaks an expectation. Ending the subscriptions then gives those messages
// back, so that the drain can still tell whether any was lost.
func (r *Run) standstill(queues []*Queue) func(context.Context) bool {
	last, since := -1, time.Now()
	return func(ctx context.Context) bool {
		if all := r.deliveries(queues); all != last {
			last, since = all, time.Now()
		}
		if time.Since(since) < standstillLimit {
			return false
		}
		state := r.cluster.Queues(ctx, r.vhost)
		for _, q := range queues {
			if _, view, err := state.Leader(q.name); err == nil && view.Messages > 0 && q.kind != Stream && !q.emptiesItself() {
				r.folder.keepQueueState("at a standstill", state)
				q.stranded(fmt.Sprintf("%s kept %d messages and delivered none for %s, so its consumers had to subscribe again", q.name, view.Messages, standstillLimit))
				return true
			}
		}
		return false
	}
}

// retireOrFree ends a publisher's stream. If its last messages get no answer, that breaks an
// expectation, and its link is reset so that it sends them again and the history can be judged.
func (c *Client) retireOrFree(ctx context.Context) error {
	r, name, queues := c.run, c.Process().Name(), c.feeds()
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		for before := r.tally.confirmsTo(name); len(queues) > 0; before = r.tally.confirmsTo(name) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(standstillLimit):
			}
			if r.tally.confirmsTo(name) == before {
				r.queueNamed(queues[0]).stranded(fmt.Sprintf("%s got no confirm for %d messages for %s, so it had to connect again", name, r.tally.unsettled(name), standstillLimit))
				r.tap.Reset(func(client string) bool { return client == name }).Remove()
				return
			}
		}
	})
	return c.retire(ctx)
}

func (q *Queue) stranded(saw string) {
	if q.strandingExcuse != "" {
		q.run.Note(saw + "; this is allowed because " + q.strandingExcuse)
	} else {
		q.run.Expect("the clients of "+q.name+" get going without help", false, saw)
	}
}

func (t *tally) confirmsTo(client string) int {
	return read(t, func() int { return t.client(client).confirms })
}

func (r *Run) deliveries(queues []*Queue) (all int) {
	for _, q := range queues {
		_, deliveries := r.tally.seen(q.name)
		all += deliveries
	}
	return all
}
