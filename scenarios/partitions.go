package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a partitioned quorum queue", Label("quorum", "partitions"), func() {
	partitions(Quorum, []QueueOption{Argument("x-delivery-limit", -1)}, ShortTicks)
})

var _ = Describe("a mirrored queue under pause_minority", Label("mirrored", "partitions"), func() {
	partitions(Mirrored, nil, Mirroring, ShortTicks, Conf("cluster_partition_handling = pause_minority"))
})

var _ = Describe("a mirrored queue under autoheal", Label("mirrored", "partitions"), func() { splitBrains("autoheal") })

var _ = Describe("a mirrored queue under ignore", Label("mirrored", "partitions"), func() { splitBrains("ignore") })

// partitions is for set-ups in which only a majority may confirm.
func partitions(kind QueueType, options []QueueOption, wishes ...Setup) {
	var gate Labels
	if kind == Quorum {
		gate = Label("gate")
	}
	It("loses nothing when its leader is cut off", gate, func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.CutOff(ordersOnEveryNode(run, kind, options...).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when a follower and its clients are in the minority", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.CutOff(ordersOnEveryNode(run, kind, options...).Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when all three nodes are apart", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		ordersOnEveryNode(run, kind, options...)
		outlast(run, fault.Apart(run.Nodes()...))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when its leader hears but is not heard", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.OneWay(ordersOnEveryNode(run, kind, options...).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when a follower is the only bridge", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		outlast(run, fault.Bridge(ordersOnEveryNode(run, kind, options...).Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when its leader's links flap", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.Flap(ordersOnEveryNode(run, kind, options...).Leader(), 3))
		Expect(run.Finish()).To(safeAndSynced())
	})
}

// splitBrains is for set-ups in which both sides go on, and one side's messages are dropped afterwards.
func splitBrains(handling string) {
	wishes := []Setup{Mirroring, ShortTicks, Conf("cluster_partition_handling = " + handling)}

	It("loses nothing while nobody publishes in the minority", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Python), Via(orders.Leader()))
		survive(run, fault.CutOff(orders.Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("control: a split brain under "+handling+" loses confirmed messages", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		leader, follower := orders.Leader(), orders.Follower()

		split := run.Inject(fault.CutOff(leader))
		orders.AwaitNewLeader(leader)
		run.Backlog(orders, 1000, Publishers(Go), Via(leader))
		run.Backlog(orders, 1000, Publishers(Node), Via(follower))
		run.Heal(split)

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})
}
