package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/client"
)

// Traffic is the clients that one call started, in the order of their languages.
type Traffic struct {
	Publishers, Consumers []*Client
}

// Traffic puts a queue under load until the scenario finishes. From now on a fault must meet
// messages in flight and a confirmed backlog, and the queue must see traffic after the heal.
func (r *Run) Traffic(queue *Queue, wishes ...Workload) *Traffic {
	ginkgo.GinkgoHelper()
	work := newWorkload(queue, wishes)
	if len(work.publishers) == 0 {
		r.must(errors.New("traffic needs harness.Publishers"))
	}
	queue.loaded = true
	r.tally.keepReserve(queue.name)
	return r.startClients(work)
}

// Backlog has each publisher send so many messages, and waits until all are confirmed.
func (r *Run) Backlog(queue *Queue, each int, wishes ...Workload) {
	ginkgo.GinkgoHelper()
	work := newWorkload(queue, wishes)
	work.stream.Count = each
	if len(work.publishers) == 0 || each < 1 {
		r.must(errors.New("a backlog needs harness.Publishers and at least one message"))
	}
	for _, publisher := range r.startClients(work).Publishers {
		r.do("building a backlog", publisher.untilSent)
	}
	r.step(fmt.Sprintf("%s more messages confirmed to %s", humanize.Comma(int64(each*len(work.publishers))), queue.name))
}

// AwaitConfirms has the publishers go at full speed until so many more messages are confirmed.
func (r *Run) AwaitConfirms(more int) {
	ginkgo.GinkgoHelper()
	target := r.tally.hurry(more)
	r.awaitProgress(fmt.Sprint(humanize.Comma(int64(more)), " more confirms"), func() int { return target - r.tally.confirmCount() })
}

// ReadBacklog starts a queue's only consumer, and expects it to read all that is queued now on one subscription.
// Order is then judged even among messages that the broker flags as redelivered.
func (r *Run) ReadBacklog(language client.Language, queue *Queue, wishes ...Workload) {
	ginkgo.GinkgoHelper()
	unread := r.tally.watchBacklog(queue.name)
	size := unread()
	r.tally.hurry(fullSpeedReserve)
	r.Consumer(language, queue, wishes...)
	r.awaitProgress("the backlog of "+queue.name+" to be read", unread)
	r.step(fmt.Sprintf("read the backlog of %s messages", humanize.Comma(int64(size))))
	subscriptions := r.tally.subscriptionsTo(queue.name)
	r.Expect("the backlog of "+queue.name+" is read on one subscription", subscriptions == 1, fmt.Sprint(subscriptions, " subscriptions"))
}

// AwaitDelivered waits until every message that is confirmed to the queue now has been finished.
func (r *Run) AwaitDelivered(queue *Queue) {
	ginkgo.GinkgoHelper()
	r.tally.hurry(fullSpeedReserve)
	r.awaitProgress("the backlog of "+queue.name+" to be finished", r.tally.watchBacklog(queue.name))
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
		r.Await(what, func(context.Context) error {
			if now := left(); now > max(0, before-1000) {
				return fmt.Errorf("%d to go", now)
			}
			return nil
		})
	}
}
