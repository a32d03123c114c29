package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

// A control is unsafe on purpose, and shows that a check can fail on a real broker. Each forces its
// outcome with a barrier, such as waiting for every confirm before the fault.
var _ = Describe("control:", Label("control"), func() {
	It("transient messages are lost over a restart", Label("gate", "classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic)

		run.Backlog(orders, 500, Publishers(Node, Python), Transient)
		run.Heal(run.Inject(fault.Restart(orders.Leader())))
		run.Backlog(orders, 500, Publishers(Go))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("an auto-ack consumer that is killed takes its messages with it", Label("gate", "classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic)
		careless := run.Consumer(Python, orders, AutoAck, Holding)

		run.Backlog(orders, 500, Publishers(Go))
		careless.AwaitHolding(500)
		run.Heal(run.Inject(fault.KillClient(careless)))
		run.Backlog(orders, 500, Publishers(Node))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("a publisher that reorders is caught", Label("gate", "classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic)
		run.Consumer(Python, orders)

		run.Backlog(orders, 1000, Publishers(Node), Reordering)

		Expect(run.Finish()).To(Violate(check.Order))
	})

	It("an unreplicated queue is lost with its node", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Classic, On(run.Node("mirror-2")))

		run.Backlog(orders, 500, Publishers(Node, Python))
		run.Heal(run.Inject(fault.Wipe(orders.Leader())))
		run.Backlog(orders, 500, Publishers(Go))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("promoting an unsynchronised mirror loses the backlog", Label("mirrored"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, Mirroring)
		orders := run.Queue("orders", Mirrored, Policy("ha-sync-mode", "manual"))
		run.SyncWithin(time.Second)
		leader := orders.Leader()

		run.Backlog(orders, 500, Publishers(Node, Python))
		run.Heal(run.Inject(fault.Kill(leader.Peers()...)))
		crash := run.Inject(fault.Kill(leader))
		orders.AwaitNewLeader(leader)
		run.Backlog(orders, 500, Publishers(Go))
		run.Heal(crash)

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("a mirror under manual sync never catches up", Label("gate", "mirrored", "resync"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, Mirroring)
		orders, _ := ordersUnderLoad(run, Mirrored, Policy("ha-sync-mode", "manual"))
		run.SyncWithin(3 * time.Second)

		survive(run, fault.Kill(orders.Follower()))

		Expect(run.Finish()).To(Violate(check.Resync))
	})
})
