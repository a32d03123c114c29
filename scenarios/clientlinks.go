package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("clients of a quorum queue", Label("quorum", "client-links"), func() {
	DescribeTable("lose nothing", func(ctx SpecContext, f fault.Fault) {
		run := Start(ctx, ThreeNodes)
		run.Traffic(run.Queue("orders", Quorum), Publishers(Go, Node, Python), Consumers(Go, Node, Python))
		survive(run, f)
		Expect(run.Finish()).To(safeAndSynced())
	},
		Entry("through delay and jitter", fault.DelayClients(50*time.Millisecond, 25*time.Millisecond)),
		Entry("through a bandwidth cap", fault.ThrottleClients(60_000)),
		Entry("through a reset", fault.ResetClients()),
		Entry("through a cut between a publish and its confirm", Label("gate"), fault.CutLink(fault.BeforeConfirm)),
		Entry("through a cut in the middle of a body", fault.CutLink(fault.MidBody)),
		Entry("through a cut between a delivery and its ack", fault.CutLink(fault.BeforeAck)),
	)

	It("find a black hole by their heartbeats, and lose nothing", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, ShortHeartbeats)
		run.Traffic(run.Queue("orders", Quorum), Publishers(Go, Node, Python), Consumers(Go, Node, Python))
		survive(run, fault.BlackHole())
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("control: a publisher that does not try again after a cut link is caught", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		run.Traffic(run.Queue("orders", Quorum), Publishers(Node), Consumers(Python), NoRetry)
		survive(run, fault.CutLink(fault.BeforePublish))
		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("control: a message vanishes at the delivery limit", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, Since("4.0"))
		orders := run.Queue("orders", Quorum) // from 4.0 the limit is 20, and there is no dead-letter exchange

		run.Backlog(orders, 10, Publishers(Go))
		run.Consumer(Python, orders, RequeueEvery(1))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})
})
