package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/conformance"
)

var _ = Describe("the conformance suite", Label("conformance"), func() {
	DescribeTable("passes on the clients in", func(ctx SpecContext, language, partner client.Language) {
		run := Start(ctx, OneNode)
		rules := conformance.Run(ctx, run.Runtimes(), language, run.Broker())
		for _, rule := range append(rules, conformance.RunPatterns(ctx, run.Runtimes(), language, run.Broker())...) {
			run.Expect(rule.Name, rule.Err == nil, rule.Err)
		}

		orders := run.Queue("orders", Classic)
		run.Consumer(language, orders)
		run.Backlog(orders, 1000, Publishers(language, partner))

		Expect(run.Finish()).To(Uphold(check.Expectations, check.NoLoss, check.Order))
	},
		Entry("Go", Go, Node),
		Entry("Node", Node, Python),
		Entry("Python", Python, Go),
	)
})
