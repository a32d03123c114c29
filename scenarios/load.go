package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a quorum queue under heavy load", Label("quorum", "load"), func() {
	It("confirms 100,000 messages through its leader's death", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Go, Node))

		run.AwaitConfirms(35_000)
		crash := run.Inject(fault.Kill(orders.Leader()))
		run.AwaitConfirms(35_000)
		run.Heal(crash)
		run.AwaitConfirms(30_000)

		Expect(run.Finish()).To(safeAndSynced())
	})

	It("resynchronises a backlog of 100,000 while traffic goes on", Label("resync"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Node), Work(20*time.Millisecond))

		absence := run.Inject(fault.Kill(orders.Follower()))
		run.AwaitConfirms(115_000) // the slow consumer takes some of them meanwhile
		run.Heal(absence)
		orders.ExpectBacklog(100_000)
		run.AwaitConfirms(3000)

		Expect(run.Finish()).To(safeAndSynced())
	})
})
