package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

const drainRounds = 5

// Record is a complete history that waits for Uphold or Violate to judge it.
type Record struct{ run *Run }

// Finish heals what is still broken, ends the traffic, drains every queue and stops the clients.
func (r *Run) Finish() Record {
	ginkgo.GinkgoHelper()
	if r.unlessStuck(r.finish); r.stuck {
		r.abandon()
	}
	return Record{r}
}

func (r *Run) finish() {
	ginkgo.GinkgoHelper()
	r.Heal(r.activeFaults()...)
	defer spend(&r.result.Spent.Draining, time.Now())
	r.apps.finish()
	// A full queue that refuses messages would keep its publishers trying for ever.
	r.readersOf(slices.DeleteFunc(r.openQueues(), func(q *Queue) bool { return q.Settings().Overflow == topology.DropHead }))
	r.awaitConfirmsAfterHeal()
	if r.healed() {
		r.each("waiting for the clients to get going", r.liveClients(""), (*Client).getGoing)
	}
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
}

func (r *Run) awaitConfirmsAfterHeal() {
	ginkgo.GinkgoHelper()
	r.awaitPublishers("confirms after the heal", func(context.Context) error {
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

// getGoing waits until a publisher has had a confirm of its own since the heal, or a consumer has its subscription.
// No consumer is owed a delivery of its own: a queue may serve only one.
func (c *Client) getGoing(ctx context.Context) error {
	r, name := c.run, c.Process().Name()
	switch {
	case len(c.feeds()) > 0:
		err := r.whileConfirmed(ctx, []*Client{c}, func(ctx context.Context) error {
			return await.Until(ctx, waitLimit, "a confirm to "+name, func(context.Context) error {
				if r.tally.confirmsTo(name) == c.confirmsAtHeal {
					return errors.New("none since the heal")
				}
				return nil
			})
		})
		if err == nil {
			r.ExpectProgress(history.Confirms, name, true, "")
		}
		return err
	case c.role == client.Consumer && !c.retired:
		ranOut, err := r.patiently(ctx, standstillLimit, neverMoves, func(ctx context.Context) error {
			return c.until(ctx, "a subscription", func(health client.Health) bool { return health.Subscribed })
		})
		if ranOut {
			return stuck{history.Subscribes, name, fmt.Sprintf("%s could not subscribe again within %s: %v", name, standstillLimit, err)}
		} else if err == nil {
			r.ExpectProgress(history.Subscribes, name, true, "")
		}
		return err
	}
	return nil
}

// drain has the queues read to their end, and records that they were.
func (r *Run) drain(queues []*Queue) {
	ginkgo.GinkgoHelper()
	r.deriveRules(queues)
	r.readersOf(queues)
	for _, q := range queues {
		if q.kind == Stream {
			// A stream never empties, so a last message marks its end. Each consumer is owed all of it.
			for _, c := range r.consumersOf(q) {
				r.tally.followTail(c.Process().Name())
			}
			r.Backlog(q, 1, Publishers(Go))
		}
	}
	// An acknowledgement that was lost on the way shows only after the subscriptions have ended,
	// as a message that came back.
	stoodStillAt := map[*Queue]int{}
	for round := 1; ; round++ {
		consumers := r.readersOf(queues)
		looping := r.loopAmong(consumers)
		r.awaitEmpty(queues, looping, stoodStillAt)
		r.each("ending the subscriptions", consumers, (*Client).unsubscribe)
		err := r.emptiness(r.ctx, queues...)
		if err == nil {
			break
		}
		if round == drainRounds {
			r.must(stuck{history.Drains, fmt.Sprint(queues), fmt.Sprintf("messages came back to %d subscriptions running: %v", round, err)})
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
		r.ExpectProgress(history.Drains, q.name, true, "")
		r.history.Record(q.rules)
		r.history.Record(history.Event{Type: history.Drained, Queue: q.name})
	}
}

// readersOf frees the queues' consumers to go at full speed, and starts one for a queue that has none.
func (r *Run) readersOf(queues []*Queue) (consumers []*Client) {
	ginkgo.GinkgoHelper()
	for _, q := range queues {
		own := r.consumersOf(q)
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

func (r *Run) consumersOf(q *Queue) []*Client {
	return slices.DeleteFunc(r.liveClients(client.Consumer), func(c *Client) bool { return c.retired || c.queue() != q })
}

// awaitEmpty waits until the queues are empty, or are known never to be while these subscriptions last.
// stoodStillAt has each queue's count of deliveries at its last standstill.
func (r *Run) awaitEmpty(queues []*Queue, endless func() bool, stoodStillAt map[*Queue]int) {
	ginkgo.GinkgoHelper()
	// Asking the nodes costs CPU that the consumers could use, so it waits until deliveries pause.
	last := -1
	probe := func(ctx context.Context) error {
		if endless() {
			return nil
		}
		before := last
		if last = r.deliveries(queues); last != before {
			return errors.New("deliveries go on")
		}
		if err := r.emptiness(ctx, queues...); err != nil {
			return err
		}
		if r.deliveries(queues) != last {
			return errors.New("a message moved from one queue to another")
		}
		return nil
	}
	r.do("waiting for the queues to drain", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, actionLimit/2)
		defer cancel()
		q, holds, err := r.whileDelivered(ctx, queues, func(ctx context.Context) error {
			return await.Until(ctx, actionLimit, "the queues to drain", probe)
		})
		if q == nil {
			return err
		}
		delivered := r.deliveries([]*Queue{q})
		if before, again := stoodStillAt[q]; again && before == delivered {
			return stuck{history.Drains, q.name, fmt.Sprintf("%v, and delivered nothing for %s to a new subscription either", holds, standstillLimit)}
		}
		stoodStillAt[q] = delivered
		return q.stranded(history.Delivers, q.name, fmt.Sprintf("%v, and delivered nothing for %s, so its consumers had to subscribe again", holds, standstillLimit))
	})
}

// emptiness is nil if each queue's live leader shows nothing ready or unacknowledged.
func (r *Run) emptiness(ctx context.Context, queues ...*Queue) error {
	state := r.cluster.Queues(ctx, r.vhost)
	for _, q := range queues {
		if err := r.leftIn(state, q); err != nil {
			return err
		}
	}
	return nil
}

// leftIn says why a queue cannot be called empty, or is nil.
func (r *Run) leftIn(state cluster.Queues, q *Queue) error {
	leader, view, err := state.Leader(q.name)
	switch {
	case err != nil:
		return err
	case q.kind == Stream && !r.tally.lastIsFinished(q.name):
		return fmt.Errorf("%s has not been read to its end", q.name)
	case q.kind != Stream && view.Position < view.Written:
		return fmt.Errorf("%s holds %d messages on %s, with %d log entries to apply", q.name, view.Messages, leader, view.Written-view.Position)
	case q.kind != Stream && view.Messages > 0:
		return fmt.Errorf("%s holds %d messages on %s", q.name, view.Messages, leader)
	}
	for _, c := range r.consumersOf(q) {
		if name := c.Process().Name(); r.tally.lacksLast(name, q.name) {
			return fmt.Errorf("%s has not been read to its end by %s", q.name, name)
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
