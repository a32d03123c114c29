package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
)

// directReplyLimit is how long a direct reply may take after its server has acknowledged the request.
const directReplyLimit = 10 * time.Second

// Caller starts an RPC client that calls until the scenario finishes, and reads its replies from a
// queue. Every call must be answered, and a reply that reaches another caller is a phantom.
func (r *Run) Caller(language client.Language, requests, replies *Queue, wishes ...Workload) *Client {
	ginkgo.GinkgoHelper()
	return r.startCalling(r.newConsumer(language, replies, newWorkload(wishes)), requests)
}

// DirectCaller is a Caller that uses direct reply-to. Its address ends with its channel, so only
// the calls on its last channel must be answered.
func (r *Run) DirectCaller(language client.Language, requests *Queue, wishes ...Workload) *Client {
	ginkgo.GinkgoHelper()
	work := newWorkload(append(wishes, AutoAck))
	work.subscription.Queue = client.DirectReplyTo
	return r.startCalling(&Client{run: r, language: language, role: client.Consumer, work: work}, requests)
}

func (r *Run) startCalling(c *Client, requests *Queue) *Client {
	ginkgo.GinkgoHelper()
	r.aim(&c.work, requests)
	c.work.subscription.Caller, c.work.stream.ReplyTo = true, c.work.subscription.Queue
	requests.keepLoaded()
	return r.start(c.work.via, c)[0]
}

func (c *Client) calls() bool { return c.work.subscription.Caller }

func (r *Run) callers() []*Client {
	return slices.DeleteFunc(r.liveClients(client.Consumer), func(c *Client) bool { return !c.calls() })
}

// hangUp ends a caller's requests. It still reads replies.
func (c *Client) hangUp(ctx context.Context) error {
	c.orders.Lock()
	defer c.orders.Unlock()
	c.hungUp = true
	return c.endStream(ctx)
}

func (t *tally) watchCalls(name string) {
	t.change(func() { t.client(name).calls = map[string]string{} })
}

// unanswered counts the calls of the present process that are owed a reply and have none.
func (c *Client) unanswered() (calls int) {
	t := c.run.tally
	t.change(func() {
		own := t.client(c.Process().Name())
		for _, channel := range own.calls {
			if channel == own.lastChan || c.work.subscription.Queue != client.DirectReplyTo {
				calls++
			}
		}
	})
	return calls
}

// awaitDirectReplies gives the last replies time to arrive. They are in no queue that a drain could watch.
func (r *Run) awaitDirectReplies() {
	ginkgo.GinkgoHelper()
	err := await.Until(r.ctx, directReplyLimit, "the last direct replies", func(context.Context) error {
		if slices.ContainsFunc(r.callers(), func(c *Client) bool { return c.queue() == nil && c.unanswered() > 0 }) {
			return errors.New("calls without a reply")
		}
		return nil
	})
	if !errors.Is(err, await.ErrTimeout) { // a reply that never comes fails its caller's expectation
		r.must(err)
	}
}

func (c *Client) expectAnswers() {
	replies, unanswered := c.Deliveries(), c.unanswered()
	c.run.Expect(fmt.Sprintf("the calls of %s are answered", c), replies > 0 && unanswered == 0, fmt.Sprintf("%d replies, %d missing", replies, unanswered))
}
