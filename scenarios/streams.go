package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a stream", Label("stream"), func() {
	It("keeps every confirmed message when its leader dies", Label("nodes"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Stream)
		survive(run, fault.Kill(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("really has the backlog on a replica that was away", Label("resync"), func(ctx SpecContext) {
		resyncPastTheBrokersWord(Start(ctx, ThreeNodes), Stream)
	})

	It("loses nothing when its leader is cut off", Label("partitions"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, ShortTicks)
		orders := run.Queue("orders", Stream)
		orders.MayStrandClients("4.2 is known to strand a publisher on a stream's old leader: see docs/upstream.md")
		run.Traffic(orders, Publishers(Go), Via(orders.Leader()))
		run.Traffic(orders, Publishers(Node), Consumers(Python), Via(orders.Follower()))
		survive(run, fault.CutOff(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})
})
