package scenarios

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a work queue", Label("patterns"), func() {
	It("shares tasks fairly, and loses none when a worker dies mid-task and the leader after it", Label("gate", "quorum"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		tasks := run.Queue("task_queue", Quorum)
		slow := run.Consumer(Python, tasks, Prefetch(1), Work(250*time.Millisecond))
		traffic := run.Traffic(tasks, Publishers(Go, Node), AsForms, Consumers(Go, Node), Prefetch(1), RequeueEvery(20))
		run.AwaitConfirms(300)
		run.AwaitDelivered(tasks)
		expectFairDispatch(run, slow, traffic.Consumers[0])

		doomed := run.Consumer(Node, tasks, Prefetch(1), Holding)
		doomed.AwaitHolding(1)
		run.Heal(run.Inject(fault.KillClient(doomed)), run.Inject(fault.Kill(tasks.Leader())))
		run.Consumer(Go, tasks) // with a prefetch of 1 alone, the backlog would take long

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Resync, check.Expectations))
	})

	It("named hello feeds an auto-ack consumer before and after its node dies", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		hello := run.Queue("hello", Classic)
		run.Consumer(Python, hello, AutoAck)

		run.Backlog(hello, 500, Publishers(Go, Node))
		run.AwaitDelivered(hello) // with auto-ack, what is on its way when the node dies is lost
		run.Heal(run.Inject(fault.Kill(hello.Leader())))
		run.Backlog(hello, 500, Publishers(Go, Node))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order))
	})

	It("with a single active consumer feeds the standby only once the first is dead", Label("quorum"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum, Argument("x-single-active-consumer", true))
		active, standby := run.Consumer(Node, orders), run.Consumer(Python, orders)
		run.Traffic(orders, Publishers(Go))
		active.AwaitDeliveries(1000)
		expectIdle(run, standby)

		death := run.Inject(fault.KillClient(active))
		standby.AwaitDeliveries(100)
		run.Heal(death)
		before := active.Deliveries()
		standby.AwaitDeliveries(standby.Deliveries() + 1000)
		run.Expect("the first consumer comes back as the standby", active.Deliveries() == before, fmt.Sprint(active.Deliveries()-before, " deliveries"))
		surviveBriefly(run, fault.Kill(orders.Leader()))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Resync, check.Expectations))
	})
})

var _ = Describe("control:", Label("patterns", "control", "classic"), func() {
	It("a large prefetch gives a slow worker an equal share", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		tasks := run.Queue("task_queue", Classic)
		slow := run.Consumer(Python, tasks, Prefetch(1000), Work(250*time.Millisecond))
		quick := run.Consumer(Node, tasks, Prefetch(1000))

		run.Backlog(tasks, 300, Publishers(Go))
		slow.AwaitHolding(50)
		expectFairDispatch(run, slow, quick)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("an ordinary queue feeds the standby too", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders := run.Queue("orders", Classic)
		run.Consumer(Node, orders)
		standby := run.Consumer(Python, orders)

		run.Backlog(orders, 300, Publishers(Go))
		run.AwaitDelivered(orders)
		expectIdle(run, standby)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})
})

func expectFairDispatch(run *Run, slow, quick *Client) {
	run.Expect("the slow worker holds one task at a time", slow.MostHeld() == 1, fmt.Sprint("at most ", slow.MostHeld()))
	run.Expect("the slow worker gets under half as many tasks as a quick one", 2*slow.Deliveries() < quick.Deliveries(),
		fmt.Sprint(slow.Deliveries(), " against ", quick.Deliveries()))
}

func expectIdle(run *Run, standby *Client) {
	run.Expect("the standby gets nothing while the first consumer lives", standby.Deliveries() == 0, fmt.Sprint(standby.Deliveries(), " deliveries"))
}

// surviveBriefly is survive for a workload that is slow by design.
func surviveBriefly(run *Run, f fault.Fault) {
	GinkgoHelper()
	injected := run.Inject(f)
	run.AwaitConfirms(300)
	run.Heal(injected)
	run.AwaitConfirms(300)
}

// crashAndRecover kills a lone node under load, and starts it again.
func crashAndRecover(run *Run) {
	GinkgoHelper()
	run.Heal(run.Inject(fault.Kill(run.Node("rabbit"))))
}
