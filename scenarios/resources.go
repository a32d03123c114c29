package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue whose publishers are blocked", Label("quorum", "resources"), func() {
	It("survives a memory alarm", Label("gate"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		outlast(run, fault.MemoryAlarm(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a disk alarm", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		outlast(run, fault.DiskAlarm(orders.Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})
})
