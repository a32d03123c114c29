package harness

import (
	"context"
	"fmt"
	"time"
)

// standstillLimit is how long a queue may hold messages while its free consumers get none.
const standstillLimit = 10 * time.Second

// MayStrandConsumers opts out of the expectation that the queue's consumers get going again by
// themselves. If they do not, the result says so, with the reason.
func (q *Queue) MayStrandConsumers(reason string) { q.strandingExcuse = reason }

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
				saw := fmt.Sprintf("%s kept %d messages and delivered none for %s, so its consumers had to subscribe again", q.name, view.Messages, standstillLimit)
				if q.strandingExcuse != "" {
					r.Note(saw + "; this is allowed because " + q.strandingExcuse)
				} else {
					r.Expect("the consumers of "+q.name+" get its messages without help", false, saw)
				}
				return true
			}
		}
		return false
	}
}

func (r *Run) deliveries(queues []*Queue) (all int) {
	for _, q := range queues {
		_, deliveries := r.tally.seen(q.name)
		all += deliveries
	}
	return all
}
