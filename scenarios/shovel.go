package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a shovel between two brokers", Label("patterns", "shovel", "classic"), func() {
	It("lets forms be accepted while the far side is down, and loses none", func(ctx SpecContext) {
		run := Start(ctx, TwoBrokers, Plugins("rabbitmq_shovel"))
		far := run.Node("mirror-1")
		outbox, forms := run.Queue("outbox", Classic), run.Queue("forms", Classic, On(far))
		run.Shovel(outbox, forms)
		run.Consumer(Python, forms)
		run.Traffic(outbox, Publishers(Go, Node), AsForms)

		surviveBriefly(run, fault.Kill(far))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Expectations))
	})

	It("loses nothing that it had taken when the far side hangs and dies", func(ctx SpecContext) {
		run := Start(ctx, TwoBrokers, Plugins("rabbitmq_shovel"))
		shovelIntoADyingBroker(run, func(*Queue) {})
		Expect(run.Finish()).To(Uphold(check.NoLoss))
	})
})

var _ = Describe("control:", Label("patterns", "control", "shovel", "classic"), func() {
	It("a shovel without acknowledgements loses messages", func(ctx SpecContext) {
		run := Start(ctx, TwoBrokers, Plugins("rabbitmq_shovel"))
		shovelIntoADyingBroker(run, (*Queue).AwaitEmpty, WithoutAcks)
		Expect(run.Finish()).To(Violate(check.NoLoss))
	})
})

func shovelIntoADyingBroker(run *Run, beforeTheKill func(outbox *Queue), options ...ShovelOption) {
	GinkgoHelper()
	far := run.Node("mirror-1")
	outbox, forms := run.Queue("outbox", Classic), run.Queue("forms", Classic, On(far))
	run.Shovel(outbox, forms, options...)

	hang := run.Inject(fault.Pause(far))
	run.Backlog(outbox, 50, Publishers(Node, Python))
	beforeTheKill(outbox)
	run.Heal(run.Inject(fault.Kill(far)))
	run.Heal(hang)
	run.Backlog(outbox, 50, Publishers(Go))
}
