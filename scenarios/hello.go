package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

var _ = Describe("one node", Label("gate", "basic"), SpecPriority(2), func() {
	It("delivers hello from Node and world from Go, in that order", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		consumer := run.Consumer(Node, run.Queue("publisher", Classic), Printing)

		run.Publisher(Node).Publish("hello")
		run.Publisher(Go).Publish("world")

		consumer.ExpectPrinted("hello", "world")
		run.Waive(check.Order, "the two messages have different publishers, so what the consumer prints decides")
		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Expectations))
	})
})
