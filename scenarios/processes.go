package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue whose processes suffer", Label("quorum", "processes"), func() {
	It("survives its leader being paused and resumed", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		survive(run, fault.Pause(ordersOnEveryNode(run, Quorum).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives its leader being starved of CPU", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.StarveCPU(orders.Leader(), 0.1))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives its own leading process being killed", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.KillQueue(orders))
		Expect(run.Finish()).To(safeAndSynced())
	})
})
