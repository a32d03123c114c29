package main

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

// With no arguments, `run` takes the scenarios that are labelled gate.
var _ = Describe("our orders queue", Label("gate"), func() {
	It("loses nothing when an operator closes every connection", func(ctx SpecContext) {
		run := Start(ctx, OneNode, MaxStall(30*time.Second))
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go), Consumers(Node))
		run.Check("no message is delivered more than 5 times", deliveredAtMost(5))

		run.AwaitConfirms(2000)
		run.Heal(run.Inject(closeConnections(orders.Leader())))
		run.AwaitConfirms(2000)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order))
	})
})
