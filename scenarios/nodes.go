package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue", Label("quorum", "nodes"), func() { nodeFailures(Quorum, ThreeNodes) })

var _ = Describe("a mirrored queue", Label("mirrored", "nodes"), func() { nodeFailures(Mirrored, Mirroring) })

func nodeFailures(kind QueueType, cluster Setup) {
	It("keeps every confirmed message when its leader dies", Label("gate"), func(ctx SpecContext) {
		run := Start(ctx, cluster)
		orders := run.Queue("orders", kind)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Node))

		run.AwaitConfirms(3000)
		crash := run.Inject(fault.Kill(orders.Leader()))
		run.AwaitConfirms(3000)
		run.Heal(crash)
		run.AwaitConfirms(3000)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Resync))
	})

	It("really has the backlog on a replica that was away", Label("gate", "resync"), func(ctx SpecContext) {
		resyncPastTheBrokersWord(Start(ctx, cluster), kind)
	})

	It("keeps every confirmed message when a follower dies", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		orders, _ := ordersUnderLoad(run, kind)
		survive(run, fault.Kill(orders.Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives the death of two leaders running", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		orders := run.Queue("orders", kind)
		run.Traffic(orders, Publishers(Python, Go), Consumers(Go, Node))

		for range 2 {
			run.AwaitConfirms(2000)
			crash := run.Inject(fault.Kill(orders.Leader()))
			run.AwaitConfirms(2000)
			run.Heal(crash)
		}
		run.AwaitConfirms(2000)

		Expect(run.Finish()).To(safeAndSynced())
	})

	It("takes back a leader whose disk was wiped", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		orders, _ := ordersUnderLoad(run, kind)
		survive(run, fault.Wipe(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives a rolling restart", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		ordersUnderLoad(run, kind)

		for _, node := range run.Nodes() {
			run.AwaitConfirms(2000)
			run.Heal(run.Inject(fault.Restart(node)))
		}
		run.AwaitConfirms(2000)

		Expect(run.Finish()).To(safeAndSynced())
	})

	It("survives the whole cluster being stopped and started", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		ordersUnderLoad(run, kind)
		outlast(run, fault.Stop(run.Nodes()...))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("recovers when a supervisor restarts its dead leader", func(ctx SpecContext) {
		run := Start(ctx, cluster)
		run.Supervise()
		orders, _ := ordersUnderLoad(run, kind)
		survive(run, fault.Kill(orders.Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})
}

// resyncPastTheBrokersWord makes a replica that missed a backlog the one that must serve it.
func resyncPastTheBrokersWord(run *Run, kind QueueType) {
	orders := run.Queue("orders", kind)
	run.Traffic(orders, Publishers(Go, Python))
	oldLeader, away := orders.Leader(), orders.Follower()

	absence := run.Inject(fault.Kill(away))
	run.AwaitConfirms(5000)
	run.Heal(absence)
	run.Heal(run.Inject(fault.TransferLeader(orders, away)))
	removal := run.Inject(fault.Kill(oldLeader))
	run.ReadBacklog(Node, orders, Via(away))
	orders.ExpectLeader(away)
	run.Heal(removal)

	Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Resync, check.Expectations))
}
