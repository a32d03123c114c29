package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("upgrades:", Label("quorum", "operations", "upgrade"), func() {
	DescribeTable("a quorum queue survives a rolling upgrade", func(ctx SpecContext, from string) {
		run := Start(ctx, ThreeNodes, Version(from))
		ordersUnderLoad(run, Quorum)
		outlast(run, fault.RollingUpgrade("4.2"))
		Expect(run.Finish()).To(safeAndSynced())
	},
		Entry("from 3.13 to 4.2", "3.13"),
		Entry("from 4.1 to 4.2", "4.1"),
	)

	It("a mirrored queue moves to a quorum queue under load, and then to 4.2", Label("mirrored"), func(ctx SpecContext) {
		run := Start(ctx, Mirroring, Plugins("rabbitmq_shovel"))
		old, successor := run.Queue("orders", Mirrored), run.Queue("orders.quorum", Quorum)
		before := run.Traffic(old, Publishers(Go, Python))
		run.AwaitConfirms(3000)

		run.Shovel(old, successor)
		run.Traffic(successor, Publishers(Go, Node), Consumers(Python))
		run.AwaitConfirms(3000)
		before.Stop()
		run.Retire(old)
		outlast(run, fault.RollingUpgrade("4.2"))

		Expect(run.Finish()).To(safeAndSynced())
	})
})
