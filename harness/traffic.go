package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/client"
)

// Traffic is the clients that one call started, in the order of their languages.
type Traffic struct {
	Publishers, Consumers []*Client
}

// Traffic puts a target under load until the scenario finishes. From now on a fault must meet
// messages in flight and a confirmed backlog, and each queue must see traffic after the heal.
// The consumers are dealt to the target's queues in turn, until each language and each queue has one.
func (r *Run) Traffic(target Target, wishes ...Workload) *Traffic {
	ginkgo.GinkgoHelper()
	work := newWorkload(wishes)
	traffic := &Traffic{Publishers: r.newPublishers(target, work)}
	queues := slices.Compact(slices.Sorted(slices.Values(traffic.Publishers[0].feeds())))
	if len(queues) == 0 {
		r.must(fmt.Errorf("no queue would get traffic to %v", target))
	}
	for _, name := range queues {
		r.QueueNamed(name).keepLoaded()
	}
	for i := 0; len(work.consumers) > 0 && i < max(len(work.consumers), len(queues)); i++ {
		traffic.Consumers = append(traffic.Consumers, r.newConsumer(work.consumers[i%len(work.consumers)], r.QueueNamed(queues[i%len(queues)]), work))
	}
	r.start(work.via, slices.Concat(traffic.Publishers, traffic.Consumers)...)
	return traffic
}

func (q *Queue) keepLoaded() {
	q.loaded = true
	q.run.tally.keepReserve(q.name)
}

// Backlog has each publisher send so many messages, and waits until all are confirmed.
func (r *Run) Backlog(target Target, each int, wishes ...Workload) {
	ginkgo.GinkgoHelper()
	work := newWorkload(wishes)
	work.stream.Count = each
	if each < 1 || work.forms {
		r.must(errors.New("a backlog is at least one message, and is not sent as forms"))
	}
	r.unlessStuck(func() {
		for _, publisher := range r.start(work.via, r.newPublishers(target, work)...) {
			r.do("building a backlog", func(ctx context.Context) error { return r.onceHealed(ctx, []*Client{publisher}, publisher.untilSent) })
		}
		r.step(fmt.Sprintf("%s more messages confirmed to %s", humanize.Comma(int64(each*len(work.publishers))), target))
	})
}

// AwaitConfirms has the publishers go at full speed until so many more messages are confirmed.
func (r *Run) AwaitConfirms(more int) {
	ginkgo.GinkgoHelper()
	target := r.tally.hurry(more)
	r.unlessStuck(func() {
		r.awaitProgress(fmt.Sprint(humanize.Comma(int64(more)), " more confirms"), func() int { return target - r.tally.confirmCount() })
	})
}

// TryConfirms is AwaitConfirms under faults that may rightly stop all confirms: it goes on after a time in any case.
func (r *Run) TryConfirms(more int, atMost time.Duration) {
	ginkgo.GinkgoHelper()
	target, deadline := r.tally.hurry(more), time.Now().Add(atMost)
	r.unlessStuck(func() {
		r.awaitWithin(atMost+waitLimit, "confirms, if there are any", func(context.Context) error {
			if left := target - r.tally.confirmCount(); left > 0 && time.Now().Before(deadline) {
				return fmt.Errorf("%d to go", left)
			}
			return nil
		})
	})
}

// ReadBacklog starts a queue's only consumer, and expects it to read all that is queued now on one subscription.
// Order is then judged even among messages that the broker flags as redelivered.
func (r *Run) ReadBacklog(language client.Language, queue *Queue, wishes ...Workload) {
	ginkgo.GinkgoHelper()
	unread := r.tally.watchBacklog(queue.name)
	size := unread()
	r.tally.hurry(fullSpeedReserve)
	r.Consumer(language, queue, wishes...)
	r.awaitFinished(queue, unread)
	r.step(fmt.Sprintf("read the backlog of %s messages", humanize.Comma(int64(size))))
	subscriptions := r.tally.subscriptionsTo(queue.name)
	r.Expect("the backlog of "+queue.name+" is read on one subscription", subscriptions == 1, fmt.Sprint(subscriptions, " subscriptions"))
}

// AwaitDelivered waits until every message that is confirmed to the queue now has been finished.
func (r *Run) AwaitDelivered(queue *Queue) {
	ginkgo.GinkgoHelper()
	r.tally.hurry(fullSpeedReserve)
	r.unlessStuck(func() { r.awaitFinished(queue, r.tally.watchBacklog(queue.name)) })
}

// Stop ends the publishers' streams, once all that they sent is confirmed.
func (t *Traffic) Stop() {
	ginkgo.GinkgoHelper()
	for _, publisher := range t.Publishers {
		publisher.run.do("ending a stream", publisher.retire)
	}
}

// awaitProgress waits until nothing is left. Its limit is on a standstill, so a large job may take its time.
func (r *Run) awaitProgress(what string, left func() int) {
	ginkgo.GinkgoHelper()
	for before := left(); before > 0; before = left() {
		r.awaitPublishers(what, func(context.Context) error {
			if now := left(); now > max(0, before-1000) {
				return fmt.Errorf("%d to go", now)
			}
			return nil
		})
	}
}

// awaitFinished waits for a backlog to be finished. If part of it never comes the scenario goes on,
// so that the checks can name what was lost.
func (r *Run) awaitFinished(queue *Queue, left func() int) {
	ginkgo.GinkgoHelper()
	const patience = 30 * time.Second
	last, since := left(), time.Now()
	r.awaitWithin(actionLimit, "the backlog of "+queue.name+" to be finished", func(context.Context) error {
		if now := left(); now != last {
			last, since = now, time.Now()
		}
		if last > 0 && time.Since(since) < patience {
			return fmt.Errorf("%d to go", last)
		}
		return nil
	})
	if last > 0 {
		r.Expect("the backlog of "+queue.name+" is finished", false, fmt.Sprintf("%d messages did not come within %s", last, patience))
	}
}
