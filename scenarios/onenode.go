package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("a durable queue on one node", Label("classic", "nodes"), func() {
	It("keeps its backlog when the node is stopped", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders, _ := ordersUnderLoad(run, Classic)
		outlast(run, fault.Stop(orders.Leader()))
		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order))
	})

	It("keeps its backlog when the node is killed", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		orders, _ := ordersUnderLoad(run, Classic)
		outlast(run, fault.Kill(orders.Leader()))
		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order))
	})
})
