package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue under maintenance", Label("quorum", "operations"), func() {
	It("survives its leader's node being drained", Label("gate"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		survive(run, fault.Drain(ordersOnEveryNode(run, Quorum).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a transfer of leadership", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.TransferLeader(orders, orders.Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a replica being removed and added", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum)
		nodes := orders.LeaderFirst()
		run.Traffic(orders, Publishers(Go), Via(nodes[1]))
		// Beside the removed replica, a consumer can get messages out of order: see upstream_replica.go.
		run.Traffic(orders, Publishers(Node), Consumers(Python), Via(nodes[2]))
		survive(run, fault.RemoveReplica(orders, nodes[1]))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives its leader's node being replaced", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.Replace(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a change of policy", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, _ := ordersUnderLoad(run, Quorum)
		survive(run, fault.ChangePolicy(orders, map[string]any{"max-length": 1_000_000, "overflow": "reject-publish"}))
		Expect(run.Finish()).To(safeAndSynced())
	})
})
