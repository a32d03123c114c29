package scenarios

import (
	"context"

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

	It("loses nothing when the far side hangs and dies", func(ctx SpecContext) {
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

	pause := fault.Pause(far)
	pause.Action = endedByAKill{pause.Action}

	hang := run.Inject(pause)
	run.Backlog(outbox, 50, Publishers(Node, Python))
	beforeTheKill(outbox)
	run.Heal(hang, run.Inject(fault.Kill(far)))
	run.Backlog(outbox, 50, Publishers(Go))
}

// endedByAKill is a pause with nothing left to resume.
type endedByAKill struct{ fault.Action }

func (endedByAKill) Heal(context.Context, *fault.Stage) error { return nil }
