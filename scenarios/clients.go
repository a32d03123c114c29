package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a client", Label("quorum", "clients"), func() {
	It("that dies with unacknowledged messages loses none", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go, Python), Consumers(Go))
		hoarder := run.Consumer(Node, orders, Holding, Prefetch(100))

		hoarder.AwaitHolding(100)
		survive(run, fault.KillClient(hoarder))

		Expect(run.Finish()).To(safeAndSynced())
	})

	It("that dies in the middle of publishing loses nothing that was confirmed", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		traffic := run.Traffic(run.Queue("orders", Quorum), Publishers(Python, Node), Consumers(Go))
		victim := traffic.Publishers[0]

		run.AwaitConfirms(3000)
		distance := run.Inject(fault.DelayClients(100*time.Millisecond, 0, victim)) // so that it always has messages in flight
		crash := run.Inject(fault.KillClient(victim))
		victim.ExpectUnsettled()
		run.AwaitConfirms(3000)
		run.Heal(crash, distance)
		run.AwaitConfirms(3000)

		Expect(run.Finish()).To(safeAndSynced())
	})

	It("that freezes gives its messages back, and goes on when it thaws", Label("gate", "processes"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, ShortHeartbeats)
		orders := run.Queue("orders", Quorum)
		traffic := run.Traffic(orders, Publishers(Go, Node), Consumers(Python, Go))

		run.AwaitConfirms(3000)
		freeze := run.Inject(fault.Freeze(traffic.Consumers[0]))
		traffic.Consumers[0].ExpectUnsettled()
		run.AwaitDelivered(orders)
		run.Heal(freeze)
		run.AwaitConfirms(3000)

		Expect(run.Finish()).To(safeAndSynced())
	})
})
