package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"
)

// maxPasses is how often one chain of events may pass through a queue before it counts as a loop.
const maxPasses = 10

// linkStage gives a consumer that publishes its route, and its queue the rule that follows from that.
func (r *Run) linkStage(queue *Queue, work *workload) {
	ginkgo.GinkgoHelper()
	if work.next == nil || len(work.next.routes()) != 1 {
		r.must(errors.New("a stage needs harness.Forwarding or harness.Emitting, with one route"))
	}
	forward := work.subscription.Forward
	forward.Route = r.resolve(work.next, 0)[0]
	if len(forward.Route.Queues) == 0 {
		r.must(fmt.Errorf("no queue would get what the stage on %s sends to %s", queue, work.next))
	}
	if forward.NewID {
		queue.rules.MaxPasses = maxPasses
		return
	}
	queue.rules.Onward = forward.Route.Queues
	for _, name := range forward.Route.Queues {
		r.tally.keepReserve(name)
	}
}

// loopAmong returns a test of whether these consumers keep an event going round. A chain that is
// longer than all their queues' limits together has broken one of them.
func (r *Run) loopAmong(consumers []*Client) (looping func() bool) {
	emits, longest := slices.ContainsFunc(consumers, (*Client).emits), 0
	for _, q := range r.queues {
		longest += q.rules.MaxPasses
	}
	return func() bool { return emits && read(r.tally, func() bool { return r.tally.deepest > longest }) }
}

func (c *Client) emits() bool {
	return c.work.subscription.Forward != nil && c.work.subscription.Forward.NewID
}
