package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("disks:", Label("disk", "privileged"), func() {
	cutAllPower := func(run *Run, kind QueueType) Record {
		orders := run.Queue("orders", kind)
		run.Backlog(orders, 1500, Publishers(Go, Node))
		run.Heal(run.Inject(fault.PowerCut(run.Nodes()...)))
		run.Backlog(orders, 500, Publishers(Python))
		return run.Finish()
	}

	It("control: a power cut loses a classic queue's confirmed messages", Label("control", "classic"), func(ctx SpecContext) {
		Expect(cutAllPower(Start(ctx, OwnDisks), Classic)).To(Violate(check.NoLoss))
	})

	It("the same power cut loses none of a quorum queue's", Label("quorum"), func(ctx SpecContext) {
		Expect(cutAllPower(Start(ctx, OwnDisks), Quorum)).To(safeAndSynced())
	})

	It("a quorum queue survives a power cut on its leader", Label("quorum"), func(ctx SpecContext) {
		run := Start(ctx, OwnDisks)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.PowerCut(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("a quorum queue survives a power cut on all nodes under load", Label("quorum"), func(ctx SpecContext) {
		run := Start(ctx, OwnDisks)
		ordersUnderLoad(run, Quorum)
		outlast(run, fault.PowerCut(run.Nodes()...))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("a quorum queue survives a full disk on its leader", Label("quorum"), func(ctx SpecContext) {
		run := Start(ctx, OwnDisks)
		orders, _ := ordersUnderLoad(run, Quorum)
		outlast(run, fault.FillDisk(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})
})
