package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/topology"
)

// shop has every kind of exchange, one exchange behind another, and an alternate exchange.
func shop(kind topology.QueueType) topology.Definitions {
	return Topology().
		Exchange("orders", topology.Direct, topology.Arguments{"alternate-exchange": "leftovers"}).
		Exchange("leftovers", topology.Fanout).Exchange("logs", topology.Topic).Exchange("documents", topology.Headers).
		Queue("billing", kind).Queue("audit", kind).Queue("alerts", kind).Queue("printing", kind).
		Bind("orders", "billing", "paid").BindExchange("orders", "logs", "refund.error").
		Bind("leftovers", "audit", "").Bind("leftovers", "alerts", "").
		Bind("logs", "alerts", "*.error").Bind("logs", "audit", "refund.#").
		Bind("documents", "printing", "", topology.Arguments{"x-match": "all", "format": "pdf", "copies": 2}).
		Bind("documents", "billing", "", topology.Arguments{"x-match": "any", "kind": "invoice", "due": true}).
		Policy("bounded", "^audit$", topology.Arguments{"max-length": 1_000_000, "overflow": "reject-publish"}).
		Definitions()
}

// shopRoutes meets each binding of shop, and just misses some. Those that lead nowhere must be returned.
func shopRoutes() Routes {
	return To("", "printing", "no-such-queue").And(
		To("orders", "paid", "refund.error", "unheard-of"),
		To("logs", "disk.error", "disk.full.error", "refund", "refund.card.error"),
		To("documents").With(topology.Arguments{"format": "pdf", "copies": 2, "due": true}),
		To("documents").With(topology.Arguments{"format": "pdf", "copies": 3}))
}

var _ = Describe("routing", Label("patterns", "routing"), func() {
	It("through every kind of exchange is the same before, while and after a node is dead", Label("quorum"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		run.Declare(shop(topology.Quorum))
		run.Traffic(shopRoutes(), Publishers(Go, Node, Python), Consumers(Go, Node, Python))

		surviveBriefly(run, fault.Kill(run.QueueNamed("audit").Leader()))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom, check.Order, check.Routing, check.Expectations))
	})

	It("follows the model on random topologies, before and after their node dies", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		var comparisons []func()
		for seed := range uint64(8) {
			comparisons = append(comparisons, run.RandomTopology(seed, 200))
			comparisons[seed]()
		}
		run.Declare(shop(topology.Classic))
		run.Backlog(shopRoutes(), 110, Publishers(Node, Python))

		crashAndRecover(run)
		for _, compare := range comparisons {
			compare()
		}

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Routing, check.Expectations))
	})

	It("is the same on a new broker that is given the old one's export", Label("classic"), func(ctx SpecContext) {
		run := Start(ctx, TwoBrokers, Plugins("rabbitmq_shovel")) // the plugin only lets it share the shovel's brokers
		successor := run.Node("mirror-1")
		run.Declare(shop(topology.Classic))

		run.MoveTo(successor)
		run.Backlog(shopRoutes(), 550, Publishers(Go, Node, Python))
		run.Heal(run.Inject(fault.Kill(successor)))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoPhantom, check.Routing, check.Expectations))
	})
})

var _ = Describe("control:", Label("patterns", "control", "routing", "classic"), func() {
	It("a binding that is lost during a fault shows as returns after the heal", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Declare(shop(topology.Classic))
		traffic := run.Traffic(To("logs", "disk.error"), Publishers(Node), Consumers(Python))

		death := run.Inject(fault.KillClient(traffic.Consumers[0]))
		run.LoseBindings(run.QueueNamed("alerts"))
		run.Heal(death)

		Expect(run.Finish()).To(Violate(check.Routing))
	})

	It("a binding that nobody declared makes stray copies", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Declare(shop(topology.Classic))

		run.Tamper(Topology().Bind("logs", "printing", "#.error").Definitions())
		run.Backlog(To("logs", "disk.error"), 100, Publishers(Node, Python))

		Expect(run.Finish()).To(Violate(check.NoPhantom))
	})
})
