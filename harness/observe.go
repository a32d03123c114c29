package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/client"
)

// String is the name of the client's current process.
func (c *Client) String() string { return c.Process().Name() }

// Deliveries counts what the consumer has been given so far.
func (c *Client) Deliveries() int { return c.sum(func(t *clientTally) int { return t.deliveries }) }

// MostHeld is the most unfinished messages that the consumer's current process has had at once.
func (c *Client) MostHeld() int {
	return read(c.run.tally, func() int { return c.run.tally.client(c.String()).mostHeld })
}

// sum adds a count up over the client's processes.
func (c *Client) sum(count func(*clientTally) int) (all int) {
	names := c.allNames()
	c.run.tally.change(func() {
		for _, name := range names {
			all += count(c.run.tally.client(name))
		}
	})
	return all
}

func (c *Client) allNames() (names []string) {
	c.run.locked(func() { names = slices.Clone(c.names) })
	return names
}

// AwaitDeliveries waits until the consumer has been given so many messages in all.
func (c *Client) AwaitDeliveries(messages int) {
	ginkgo.GinkgoHelper()
	c.run.tally.hurry(messages)
	c.run.awaitProgress(fmt.Sprintf("%d deliveries to %s", messages, c), func() int { return messages - c.Deliveries() })
}

// Confirms counts the confirms of messages that are owed to the queue.
func (q *Queue) Confirms() int {
	confirms, _ := q.run.tally.seen(q.name)
	return confirms
}

// AwaitNacks has the publishers go at full speed until the queue has refused so many messages in all.
func (q *Queue) AwaitNacks(messages int) {
	ginkgo.GinkgoHelper()
	t := q.run.tally
	q.run.awaitProgress(fmt.Sprintf("%s to refuse %d messages", q, messages), func() int {
		t.hurry(briskReserve)
		return messages - read(t, func() int { return t.queue(q.name).nacks })
	})
}

// AwaitEmpty waits until the queue's leader shows nothing ready or unacknowledged.
func (q *Queue) AwaitEmpty() {
	ginkgo.GinkgoHelper()
	q.run.Await(q.name+" to be empty", func(ctx context.Context) error { return q.run.emptiness(ctx, q) })
}

// ExpectEveryMessage expects that, in the end, no other consumer has finished a message of this one's queue.
// With check.NoLoss that means that it missed none.
func (c *Client) ExpectEveryMessage() {
	queue := c.work.subscription.Queue
	c.run.expectInTheEnd(queue, fmt.Sprintf("%s gets every message of %s", c, queue), func(q *queueTally) (bool, string) {
		own, missed := 0, 0
		for name, finished := range q.finishedBy {
			if slices.Contains(c.names, name) {
				own += finished
			} else {
				missed += finished
			}
		}
		return own > 0 && missed == 0, fmt.Sprintf("%d finished, %d went to another consumer", own, missed)
	})
}

// ExpectByPriority expects that, in the end, no delivery came after one of a lower priority. That
// holds of a backlog that is complete before its only consumer starts.
func (q *Queue) ExpectByPriority() {
	q.run.expectInTheEnd(q.name, q.name+" delivers higher priorities first", func(t *queueTally) (bool, string) {
		return t.deliveries > 1 && t.overtaken == 0, fmt.Sprintf("%d of %d deliveries came after a lower priority", t.overtaken, t.deliveries)
	})
}

// ExpectRejections expects that, in the end, each message of the queue was rejected at least so many times.
func (q *Queue) ExpectRejections(times int) {
	q.run.expectInTheEnd(q.name, fmt.Sprintf("each message of %s is rejected %d times", q, times), func(t *queueTally) (bool, string) {
		early := 0
		for id := range t.finished {
			if t.rejections[id] < times {
				early++
			}
		}
		return len(t.finished) > 0 && early == 0, fmt.Sprintf("%d of %d were finished sooner", early, len(t.finished))
	})
}

func (r *Run) expectInTheEnd(queue, what string, judge func(*queueTally) (met bool, saw string)) {
	r.plan.expectations = append(r.plan.expectations, func() {
		var met bool
		var saw string
		r.tally.change(func() { met, saw = judge(r.tally.queue(queue)) })
		r.Expect(what, met, saw)
	})
}

// recordExpectations follows the clients' last events. It adds what forms, calls and unroutable messages imply.
func (r *Run) recordExpectations() {
	for _, record := range r.plan.expectations {
		record()
	}
	for _, c := range r.allClients() {
		switch {
		case c.calls():
			c.expectAnswers()
		case c.work.forms && c.role == client.Publisher:
			c.expectFormsConfirmed()
		}
	}
	if slices.ContainsFunc(r.plan.routes, func(route client.Route) bool { return len(route.Queues) == 0 }) {
		var returned, swallowed int
		r.tally.change(func() { returned, swallowed = r.tally.returned, r.tally.swallowed })
		r.Expect("what the bindings route nowhere is returned", returned > 0 && swallowed == 0, fmt.Sprintf("%d returned, %d confirmed without a return", returned, swallowed))
	}
}
