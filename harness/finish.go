package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

const drainRounds = 5

// Record is a complete history that waits for Uphold or Violate to judge it.
type Record struct{ run *Run }

// Finish heals what is still broken, ends the traffic, drains every queue and stops the clients.
func (r *Run) Finish() Record {
	ginkgo.GinkgoHelper()
	r.Heal(r.activeFaults()...)
	// A full queue that refuses messages would keep its publishers trying for ever.
	r.readersOf(slices.DeleteFunc(r.openQueues(), func(q *Queue) bool { return q.Settings().Overflow == topology.DropHead }))
	r.awaitConfirmsAfterHeal()
	r.each("ending the streams", r.liveClients(client.Publisher), (*Client).retireOrFree)
	r.each("ending the calls", r.callers(), (*Client).hangUp)
	r.probeRoutes()
	r.drain(r.openQueues())
	r.awaitDirectReplies()
	r.each("stopping the clients", r.liveClients(""), func(c *Client, ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, waitLimit)
		defer cancel()
		return c.Process().Stop(ctx)
	})
	r.must(r.mishap())
	r.markSteady()
	r.recordExpectations()
	r.finished = true
	return Record{r}
}

func (r *Run) awaitConfirmsAfterHeal() {
	ginkgo.GinkgoHelper()
	r.Await("confirms after the heal", func(context.Context) error {
		for _, publisher := range r.streamingPublishers() {
			for _, name := range publisher.feeds() {
				if confirms, _ := r.tally.seen(name); confirms == r.queueNamed(name).confirmsAtHeal {
					return fmt.Errorf("none to %s", name)
				}
			}
		}
		return nil
	})
}

// drain has the queues read to their end, and records that they were.
func (r *Run) drain(queues []*Queue) {
	ginkgo.GinkgoHelper()
	r.deriveRules(queues)
	r.readersOf(queues)
	for _, q := range queues {
		if q.kind == Stream {
			// A stream never empties, so a last message marks its end.
			r.Backlog(q, 1, Publishers(Go))
		}
	}
	// An acknowledgement that was lost on the way shows only after the subscriptions have ended,
	// as a message that came back.
	for round := 1; ; round++ {
		consumers := r.readersOf(queues)
		looping := r.loopAmong(consumers)
		r.awaitEmpty(queues, looping)
		r.each("ending the subscriptions", consumers, (*Client).retire)
		err := r.emptiness(r.ctx, queues...)
		if err == nil {
			break
		}
		if round == drainRounds {
			r.must(fmt.Errorf("messages keep coming back: %w", err))
		}
		// A plain reader would not do a stage's work. That is just what ends a loop.
		if looping() {
			consumers = slices.DeleteFunc(consumers, (*Client).emits)
		}
		r.each("subscribing again", consumers, (*Client).resubscribe)
	}
	r.deriveRules(queues)
	r.folder.keepQueueState("when drained", r.cluster.Queues(r.ctx, r.vhost))
	for _, q := range queues {
		confirms, deliveries := r.tally.seen(q.name)
		if q.loaded && !q.emptiesItself() && (confirms == q.confirmsAtHeal || deliveries == q.deliveriesAtHeal) {
			r.doubt(fmt.Sprintf("after the last heal %s saw %d confirms and %d deliveries", q.name, confirms-q.confirmsAtHeal, deliveries-q.deliveriesAtHeal))
		}
		q.complete = true
		r.history.Record(q.rules)
		r.history.Record(history.Event{Type: history.Drained, Queue: q.name})
	}
}

// readersOf frees the queues' consumers to go at full speed, and starts one for a queue that has none.
func (r *Run) readersOf(queues []*Queue) (consumers []*Client) {
	ginkgo.GinkgoHelper()
	for _, q := range queues {
		own := slices.DeleteFunc(r.liveClients(client.Consumer), func(c *Client) bool { return c.retired || c.queue() != q })
		if len(own) == 0 && !q.emptiesItself() {
			own = append(own, r.Consumer(Go, q))
		}
		consumers = append(consumers, own...)
	}
	for _, c := range consumers {
		c.orders.Lock()
		c.work.subscription.Hold, c.work.subscription.Work = false, 0
		c.orders.Unlock()
	}
	return consumers
}

// awaitEmpty waits until the queues are empty, or are known never to be while these subscriptions last.
func (r *Run) awaitEmpty(queues []*Queue, endless func() bool) {
	ginkgo.GinkgoHelper()
	delivered, standsStill := func() int { return r.deliveries(queues) }, r.standstill(queues)
	// Asking the nodes costs CPU that the consumers could use, so it waits until deliveries pause.
	last := -1
	r.awaitWithin(actionLimit/2, "the queues to drain", func(ctx context.Context) error {
		if endless() || standsStill(ctx) {
			return nil
		}
		before := last
		if last = delivered(); last != before {
			return errors.New("deliveries go on")
		}
		if err := r.emptiness(ctx, queues...); err != nil {
			return err
		}
		if delivered() != last {
			return errors.New("a message moved from one queue to another")
		}
		return nil
	})
}

// emptiness is nil if each queue's live leader shows nothing ready or unacknowledged.
func (r *Run) emptiness(ctx context.Context, queues ...*Queue) error {
	state := r.cluster.Queues(ctx, r.vhost)
	for _, q := range queues {
		leader, view, err := state.Leader(q.name)
		switch {
		case err != nil:
			return err
		case q.kind == Stream && !r.tally.lastIsFinished(q.name):
			return fmt.Errorf("%s has not been read to its end", q.name)
		case q.kind != Stream && (view.Messages > 0 || view.Position < view.Written):
			return fmt.Errorf("%s holds %d messages on %s, and has %d log entries to apply", q.name, view.Messages, leader, view.Written-view.Position)
		}
	}
	return nil
}

func (r *Run) each(what string, clients []*Client, step func(*Client, context.Context) error) {
	ginkgo.GinkgoHelper()
	r.do(what, func(ctx context.Context) error {
		var group errgroup.Group
		for _, c := range clients {
			group.Go(func() error { return step(c, ctx) })
		}
		return group.Wait()
	})
}
