package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue on bad links between nodes", Label("quorum", "links"), func() {
	It("survives packet loss", Label("gate"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.LosePackets(orders.Leader(), 5))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a bandwidth cap", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.CapBandwidth(orders.Leader(), 300_000))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives connection resets", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := ordersOnEveryNode(run, Quorum)
		orders.MayStrandClients(lostAcknowledgements)
		survive(run, fault.ResetLinks(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a leader's death while packets are lost and clients are far away", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)

		loss := run.Inject(fault.LosePackets(orders.Follower(), 2))
		delay := run.Inject(fault.DelayClients(20*time.Millisecond, 10*time.Millisecond))
		survive(run, fault.Kill(orders.Leader()))
		run.Heal(loss, delay)

		Expect(run.Finish()).To(safeAndSynced())
	})
})
