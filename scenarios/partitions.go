package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

// lostAcknowledgements is the bug that the control below keeps. Any break in a link to the leader can bring it on.
const lostAcknowledgements = "4.2 is known to strand a consumer whose acknowledgements were lost between nodes: see docs/upstream.md"

var _ = Describe("a partitioned quorum queue", Label("quorum", "partitions"), func() {
	partitions(Quorum, ShortTicks)

	It("strands a consumer whose acknowledgements were lost, on 4.2", Label("control", "upstream"), func(ctx SpecContext) {
		run := Start(ctx, ShortTicks, Version("4.2"))
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go), Via(orders.Leader()))
		run.Consumer(Node, orders, Work(20*time.Millisecond), Via(orders.Follower()))
		survive(run, fault.CutOff(orders.Follower()))
		Expect(run.Finish()).To(Violate(check.Liveness, "deliveries orders"))
	})
})

var _ = Describe("a mirrored queue under pause_minority", Label("mirrored", "partitions"), func() {
	wishes := []Setup{Mirroring, ShortTicks, Conf("cluster_partition_handling = pause_minority")}
	partitions(Mirrored, wishes...)

	It("control: a node that is alone confirms on a new channel until it pauses", Label("control", "upstream"), func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		leader, follower := orders.Leader(), orders.Follower()

		split := run.Inject(fault.CutOff(follower))
		run.Backlog(orders, 100, Publishers(Go), Via(follower))
		run.Backlog(orders, 100, Publishers(Node), Via(leader))
		run.Heal(split)

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})
})

var _ = Describe("a mirrored queue under autoheal", Label("mirrored", "partitions"), func() { splitBrains("autoheal", bridgeAbortsAutoheal) })

var _ = Describe("a mirrored queue under ignore", Label("mirrored", "partitions"), func() { splitBrains("ignore", bridgeCrashesTheLeader) })

// partitions is for set-ups in which only a majority may confirm.
func partitions(kind QueueType, wishes ...Setup) {
	mayStrand := func(orders *Queue) *Queue {
		if kind == Quorum {
			orders.MayStrandClients(lostAcknowledgements)
		}
		return orders
	}
	var gate Labels
	if kind == Quorum {
		gate = Label("gate")
	}
	It("loses nothing when its leader is cut off", gate, func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.CutOff(mayStrand(ordersOnEveryNode(run, kind)).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when a follower and its clients are in the minority", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.CutOff(ordersOnEveryNode(run, kind).Follower()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when all three nodes are apart", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		if kind == Quorum {
			mayStrand(ordersOnEveryNode(run, kind))
		} else {
			orders := run.Queue("orders", kind)
			run.Pin(orders.Leader(), "a client that moves to a node which has not paused yet loses messages: see docs/upstream.md")
			run.Traffic(orders, Publishers(Go, Node), Consumers(Python))
		}
		outlast(run, fault.Apart(run.Nodes()...))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when its leader hears but is not heard", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.OneWay(mayStrand(ordersOnEveryNode(run, kind)).Leader()))
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when a follower is the only bridge", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		middle := mayStrand(ordersOnEveryNode(run, kind)).Follower()
		if bridge := fault.Bridge(middle); kind == Quorum {
			survive(run, bridge)
		} else {
			// Mnesia's nodes pause until the whole cluster is back. If both ends notice together, the middle's copy can crash: see bridge.go.
			outlast(run, noticedBy(1, bridge, middle))
		}
		Expect(run.Finish()).To(safeAndSynced())
	})

	It("loses nothing when its leader's links flap", func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		survive(run, fault.Flap(mayStrand(ordersOnEveryNode(run, kind)).Leader(), 3))
		Expect(run.Finish()).To(safeAndSynced())
	})
}

// splitBrains is for set-ups in which both sides go on, and one side's messages are dropped afterwards.
func splitBrains(handling string, bridgeControl func([]Setup)) {
	wishes := []Setup{Mirroring, ShortTicks, Conf("cluster_partition_handling = " + handling)}

	kinds := []TableEntry{
		Entry("a follower is cut off", func(_ *Run, orders *Queue) fault.Fault { return fault.CutOff(orders.Follower()) }),
		Entry("all three nodes are apart", func(run *Run, _ *Queue) fault.Fault { return fault.Apart(run.Nodes()...) }),
		Entry("a follower is not heard", func(_ *Run, orders *Queue) fault.Fault { return fault.OneWay(orders.Follower()) }),
		Entry("a follower's links flap", func(_ *Run, orders *Queue) fault.Fault { return fault.Flap(orders.Follower(), 2) }),
	}
	if handling == "ignore" {
		kinds = append(kinds, Entry("the leader is the only bridge", func(_ *Run, orders *Queue) fault.Fault {
			return noticedBy(1, fault.Bridge(orders.Leader()), orders.Leader())
		}))
	}
	DescribeTable("loses nothing while all clients are on the side that wins, and", func(ctx SpecContext, partition func(*Run, *Queue) fault.Fault) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Python), Via(orders.Leader()))
		survive(run, partition(run, orders))
		Expect(run.Finish()).To(safeAndSynced())
	}, kinds)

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

	bridgeControl(wishes)
}
