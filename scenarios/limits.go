package scenarios

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/topology"
)

var _ = Describe("a length limit", Label("patterns", "classic"), func() {
	It("with reject-publish refuses what does not fit, and keeps what it confirmed when the node dies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic, Policy("max-length", 1500), Policy("overflow", "reject-publish"))
		run.Traffic(orders, Publishers(Go, Node))

		orders.AwaitNacks(100)
		crashAndRecover(run)
		run.Expect("the queue confirms no more than fits", orders.Confirms() <= 1500, fmt.Sprint(orders.Confirms(), " confirms"))
		run.Consumer(Python, orders)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Expectations))
	})

	It("with drop-head dead-letters the oldest, and keeps the rest when the node dies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		spill := run.Consumer(Python, run.Queue("spill", Classic))
		orders := run.Queue("orders", Classic, Policy("max-length", 100), Policy("dead-letter-exchange", ""), Policy("dead-letter-routing-key", "spill"))

		run.Backlog(orders, 250, Publishers(Go, Node))
		spill.AwaitDeliveries(400) // this dead-lettering is at most once, so none may be under way at the kill
		run.QueueNamed("spill").AwaitEmpty()
		crashAndRecover(run)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom, check.Order))
	})
})

var _ = Describe("a priority queue", Label("patterns", "classic"), func() {
	It("delivers its backlog by priority, and in order within each, after the node dies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic, Argument("x-max-priority", 5))
		orders.ExpectByPriority()

		run.Backlog(To("", "orders").AtPriorities(0, 2, 5), 600, Publishers(Go, Node, Python))
		crashAndRecover(run)
		run.ReadBacklog(Node, orders)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Expectations))
	})
})

var _ = Describe("control:", Label("patterns", "control", "classic"), func() {
	It("a length limit that nobody declared loses the oldest messages", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic)

		run.Tamper(Topology().Policy("short", "^orders$", topology.Arguments{"max-length": 10}).Definitions())
		run.Backlog(orders, 100, Publishers(Node, Python))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("a queue without x-max-priority ignores priorities", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Queue("orders", Classic).ExpectByPriority()
		run.Backlog(To("", "orders").AtPriorities(0, 5), 100, Publishers(Node))
		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("a priority queue excuses no disorder within one priority", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Queue("orders", Classic, Argument("x-max-priority", 5))
		run.Backlog(To("", "orders").AtPriorities(0, 5), 100, Publishers(Python), Reordering)
		Expect(run.Finish()).To(Violate(check.Order))
	})
})
