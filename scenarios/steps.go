package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

// survive is the plainest scenario: traffic before, during and after one fault.
func survive(run *Run, f fault.Fault) {
	GinkgoHelper()
	run.AwaitConfirms(3000)
	injected := run.Inject(f)
	run.AwaitConfirms(3000)
	run.Heal(injected)
	run.AwaitConfirms(3000)
}

// outlast is survive for a fault that rightly stops all confirms while it lasts.
func outlast(run *Run, f fault.Fault) {
	GinkgoHelper()
	run.AwaitConfirms(4000)
	run.Heal(run.Inject(f))
	run.AwaitConfirms(4000)
}

// safeAndSynced is what a replicated queue promises.
func safeAndSynced() OmegaMatcher { return Uphold(check.NoLoss, check.Order, check.Resync) }

// ordersUnderLoad declares the queue `orders` and puts clients in all three languages on it.
func ordersUnderLoad(run *Run, kind QueueType, options ...QueueOption) (*Queue, *Traffic) {
	GinkgoHelper()
	orders := run.Queue("orders", kind, options...)
	return orders, run.Traffic(orders, Publishers(Go, Node), Consumers(Python))
}

// ordersOnEveryNode is ordersUnderLoad with a publisher on each node, so that every side of a fault has one.
func ordersOnEveryNode(run *Run, kind QueueType) *Queue {
	GinkgoHelper()
	orders := run.Queue("orders", kind)
	run.Traffic(orders, Publishers(Go), Consumers(Node), Via(run.Node("rabbit")))
	run.Traffic(orders, Publishers(Python), Via(run.Node("mirror-1")))
	run.Traffic(orders, Publishers(Node), Consumers(Go), Via(run.Node("mirror-2")))
	return orders
}
