package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/topology"
)

// deadLettersTo is the only safe way: a quorum queue that keeps a dead letter until its target has confirmed it.
func deadLettersTo(queue string) QueueOption {
	return func(q *Queue) {
		Argument("x-dead-letter-exchange", "")(q)
		Argument("x-dead-letter-routing-key", queue)(q)
		Argument("x-dead-letter-strategy", "at-least-once")(q)
		Argument("x-overflow", "reject-publish")(q)
	}
}

var _ = Describe("dead-lettering", Label("patterns", "deadletters", "quorum"), func() {
	It("retries each failed message after a delay, and loses none when the node dies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		work := run.Queue("work", Quorum, deadLettersTo("wait"))
		run.Queue("wait", Quorum, deadLettersTo("work"), Argument("x-message-ttl", 200))
		worker := run.Traffic(work, Publishers(Go, Node), Consumers(Python), FailingAtFirst(2)).Consumers[0]
		work.ExpectRejections(2)

		worker.AwaitDeliveries(500)
		crashAndRecover(run)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Expectations))
	})

	It("parks poison at the delivery limit, and loses none when the node dies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		parked := run.Consumer(Go, run.Queue("parked", Quorum))
		run.Queue("work", Quorum, deadLettersTo("parked"), Argument("x-delivery-limit", 3))
		run.Traffic(To("", "work", "work", "work").And(poison()), Publishers(Node), Consumers(Python), ChokingOn("poison"))

		parked.AwaitDeliveries(50)
		crashAndRecover(run)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom))
	})

	It("takes what outlives its queue's TTL or its own, also while the node is dead", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		undertaker := run.Consumer(Python, run.Queue("expired", Quorum))
		offers := run.Queue("offers", Quorum, deadLettersTo("expired"), Policy("message-ttl", 3000))
		run.Queue("quotes", Quorum, deadLettersTo("expired"))

		run.Backlog(offers, 200, Publishers(Go, Node))
		run.Backlog(To("", "quotes").Expiring(3*time.Second), 200, Publishers(Go, Node))
		crashAndRecover(run)
		undertaker.AwaitDeliveries(800)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom))
	})
})

var _ = Describe("control:", Label("patterns", "control", "deadletters", "quorum"), func() {
	It("a delivery limit without a dead-letter queue drops poison", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		work := run.Queue("work", Quorum, Argument("x-delivery-limit", 3))
		run.Consumer(Python, work, ChokingOn("poison"))

		run.Backlog(To("", "work").And(poison()), 100, Publishers(Node))
		work.AwaitEmpty()

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	It("a message that is dead-lettered for no declared reason is a stray", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		undertaker := run.Consumer(Python, run.Queue("expired", Classic))
		offers := run.Queue("offers", Classic, Argument("x-dead-letter-exchange", ""), Argument("x-dead-letter-routing-key", "expired"))

		run.Tamper(Topology().Policy("hasty", "^offers$", topology.Arguments{"message-ttl": 1}).Definitions())
		run.Backlog(offers, 100, Publishers(Node))
		undertaker.AwaitDeliveries(1)

		Expect(run.Finish()).To(Violate(check.NoPhantom))
	})
})

func poison() Routes { return To("", "work").With(topology.Arguments{"poison": true}) }
