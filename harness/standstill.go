package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/history"
)

// MayStrandClients excuses the queue's clients from getting going again by themselves, as long as connecting
// or subscribing again frees them. If it comes to that, the result says so, with the reason.
func (q *Queue) MayStrandClients(reason string) { q.strandingExcuse = reason }

// stranded records a standstill that the harness is about to end for a client.
func (q *Queue) stranded(kind, target, saw string) error {
	if err := q.run.ruleOutEngine(saw); err != nil {
		return err
	}
	if q.strandingExcuse == "" {
		q.run.ExpectProgress(kind, target, false, saw)
		return nil
	}
	q.run.history.Record(history.Event{Type: history.Progress, Kind: kind, Target: target, Met: new(false), Evidence: saw, Reason: q.strandingExcuse})
	q.run.Note(saw + "; this is allowed because " + q.strandingExcuse)
	return nil
}

// whileConfirmed runs a wait that needs some publishers to get confirms. If none of them does, their links are
// reset, so that they send again and the history can still be judged. If that does not help, the cluster is stuck.
func (r *Run) whileConfirmed(ctx context.Context, publishers []*Client, wait func(context.Context) error) error {
	publishers = slices.DeleteFunc(slices.Clone(publishers), func(c *Client) bool { return c.destination() == nil })
	if len(publishers) == 0 || len(r.activeFaults()) > 0 {
		return wait(ctx)
	}
	confirms := func() (all int) {
		for _, c := range publishers {
			all += r.tally.confirmsTo(c.Process().Name())
		}
		return all
	}
	if ranOut, err := r.patiently(ctx, standstillLimit, confirms, wait); !ranOut {
		return err
	}
	for _, c := range publishers {
		name := c.Process().Name()
		saw := fmt.Sprintf("%s got no confirm for %d messages to %s for %s, so it had to connect again",
			name, r.tally.unsettled(name), c.destination().name, standstillLimit)
		if err := c.destination().stranded(history.Confirms, name, saw); err != nil {
			return err
		}
		r.tap.Reset(func(client string) bool { return client == name }).Remove()
	}
	ranOut, err := r.patiently(ctx, standstillLimit, confirms, wait)
	if ranOut {
		name := publishers[0].destination().name
		return stuck{history.Confirms, name, fmt.Sprintf("%s confirmed nothing for %s on a new connection either", name, standstillLimit)}
	}
	return err
}

// onceHealed is whileConfirmed after a fault, and a plain wait before any.
func (r *Run) onceHealed(ctx context.Context, publishers []*Client, wait func(context.Context) error) error {
	if !r.healed() {
		return wait(ctx)
	}
	return r.whileConfirmed(ctx, publishers, wait)
}

// awaitPublishers is Await for something that takes confirms to the publishers that keep queues under load.
func (r *Run) awaitPublishers(what string, probe func(context.Context) error) {
	ginkgo.GinkgoHelper()
	r.do("waiting for "+what, func(ctx context.Context) error {
		return r.onceHealed(ctx, r.streamingPublishers(), func(ctx context.Context) error { return await.Until(ctx, r.waitLimit, what, probe) })
	})
}

// destination is the first queue that a publisher sends to, if it has any.
func (c *Client) destination() *Queue {
	for _, route := range c.work.stream.Routes {
		if len(route.Queues) > 0 {
			return c.run.queueNamed(route.Queues[0])
		}
	}
	return nil
}

// retireOrFree ends a publisher's stream, and sees to it that its last messages get an answer.
func (c *Client) retireOrFree(ctx context.Context) error {
	if len(c.feeds()) == 0 {
		return c.retire(ctx)
	}
	step := c.retire
	return c.run.whileConfirmed(ctx, []*Client{c}, func(ctx context.Context) error {
		defer func() { step = c.endStream }() // a client retires only once
		return step(ctx)
	})
}

// unsubscribe ends a consumer's subscription. A channel that does not even answer that is stuck.
func (c *Client) unsubscribe(ctx context.Context) error {
	name := c.Process().Name()
	ranOut, err := c.run.patiently(ctx, 2*standstillLimit, func() int { return c.run.tally.unsettled(name) }, c.retire)
	if ranOut {
		return stuck{history.Subscribes, name, fmt.Sprintf("%s could not end its subscription within %s: %v", name, 2*standstillLimit, err)}
	}
	return err
}

// whileDelivered runs a wait that needs the queues to deliver. It gives up and returns a queue that has messages
// and delivers none: ending the subscriptions gives those back, so that the drain can still tell whether any was lost.
func (r *Run) whileDelivered(ctx context.Context, queues []*Queue, wait func(context.Context) error) (still *Queue, holds, err error) {
	for {
		ranOut, err := r.patiently(ctx, standstillLimit, func() int { return r.deliveries(queues) }, wait)
		if !ranOut {
			return nil, nil, err
		}
		state := r.cluster.Queues(ctx, r.vhost)
		for _, q := range queues {
			if holds := r.leftIn(state, q); holds != nil && !q.emptiesItself() {
				r.folder.keepQueueState("at a standstill", state)
				return q, holds, nil
			}
		}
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
