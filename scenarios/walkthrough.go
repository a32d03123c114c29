package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("the mirrored walk-through", Label("gate", "basic", "mirrored"), SpecPriority(1), func() {
	It("keeps hello and world while rabbit is removed and comes back empty", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes, Mirroring)
		queue := run.Queue("publisher", Mirrored)

		run.Publisher(Node).Publish("hello")
		removal := run.Inject(fault.Wipe(run.Node("rabbit")))
		queue.ExpectLeader(run.Node("mirror-1"))
		run.Publisher(Go).Publish("world")
		run.Heal(removal)

		run.Consumer(Node, queue, Printing, Via(run.Node("mirror-2"))).ExpectPrinted("hello", "world")
		run.Waive(check.Order, "the two messages have different publishers, so what the consumer prints decides")
		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Resync, check.Expectations))
	})
})
