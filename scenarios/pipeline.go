package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a pipeline", Label("patterns", "quorum"), func() {
	DescribeTable("takes every accepted form to its end though each stage and the broker die, publishing", func(ctx SpecContext, batch int) {
		run := Start(ctx, OneNode)
		forms, emails := run.Queue("forms", Quorum), run.Queue("emails", Quorum)
		send := run.Consumer(Node, emails)
		prepare := run.Consumer(Python, forms, Forwarding(emails), Batched(batch))
		form := run.Traffic(forms, Publishers(Go), AsForms).Publishers[0]

		for _, stage := range []*Client{form, prepare, send} {
			send.AwaitDeliveries(send.Deliveries() + 100)
			run.Heal(run.Inject(fault.KillClient(stage)))
		}
		crashAndRecover(run)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Expectations))
	},
		Entry("one by one", 1),
		Entry("in batches", 50),
	)

	It("hands back what the next queue refuses, and passes it on once there is room", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		forms, emails := run.Queue("forms", Classic), run.Queue("emails", Classic, Policy("max-length", 100), Policy("overflow", "reject-publish"))
		run.Consumer(Python, forms, Forwarding(emails), Batched(10))

		run.Backlog(forms, 300, Publishers(Go))
		emails.AwaitNacks(20)
		crashAndRecover(run)
		run.Consumer(Node, emails)

		Expect(run.Finish()).To(Uphold(check.NoLoss))
	})
})

var _ = Describe("control:", Label("patterns", "control", "classic"), func() {
	It("a stage that acknowledges before the confirm loses what it holds", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		forms, emails := run.Queue("forms", Classic), run.Queue("emails", Classic)
		run.Consumer(Node, emails)
		prepare := run.Consumer(Python, forms, Forwarding(emails), AckFirst, Prefetch(1), Work(time.Hour))

		run.Backlog(forms, 100, Publishers(Go))
		prepare.AwaitDeliveries(2) // with a prefetch of 1, the second shows that the broker has the first's ack
		run.Heal(run.Inject(fault.KillClient(prepare)))

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})
})
