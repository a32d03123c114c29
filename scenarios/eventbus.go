package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/topology"
)

// declareEventBus has topics of the form <entity>.<operation>.<attribute>, and a queue for each service.
func declareEventBus(run *Run, kind topology.QueueType) (leaderboard, newsFeed *Queue) {
	GinkgoHelper()
	queues := run.Declare(Topology().Exchange("events", topology.Topic).
		Queue("leaderboard.run_sessions", kind).Bind("events", "leaderboard.run_sessions", "run_session.#").
		Queue("news_feed.friendships", kind).Bind("events", "news_feed.friendships", "friendship.updated.accepted").
		Definitions())
	return queues[0], queues[1]
}

var _ = Describe("an event bus", Label("patterns", "quorum"), func() {
	It("is not blocked by a subscriber that is offline, which catches up after a node has died", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		leaderboard, newsFeed := declareEventBus(run, topology.Quorum)
		run.Consumer(Python, leaderboard).ExpectEveryMessage()
		subscriber := run.Consumer(Node, newsFeed)
		subscriber.ExpectEveryMessage()
		run.Traffic(To("events", "run_session.created", "run_session.updated.distance", "friendship.updated.accepted", "friendship.updated.declined"),
			Publishers(Go, Node))

		offline := run.Inject(fault.KillClient(subscriber))
		run.AwaitDelivered(leaderboard)
		death := run.Inject(fault.Kill(newsFeed.Leader()))
		run.AwaitConfirms(2000)
		run.Heal(offline, death)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Order, check.Resync, check.Routing, check.Expectations))
	})

	It("lets one service's update cause another's event without a loop", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		leaderboard, newsFeed := declareEventBus(run, topology.Quorum)
		run.Consumer(Python, newsFeed, Emitting(To("events", "run_session.updated.audience")), Batched(50))
		run.Consumer(Node, leaderboard)
		run.Traffic(To("events", "friendship.updated.accepted"), Publishers(Go))

		crashAndRecover(run)

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.NoLoop, check.Routing))
	})
})

var _ = Describe("control:", Label("patterns", "control", "classic"), func() {
	It("two services that share a queue name each miss messages", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		shared, _ := declareEventBus(run, topology.Classic)
		run.Consumer(Node, shared).ExpectEveryMessage()
		run.Consumer(Python, shared).ExpectEveryMessage()

		run.Backlog(To("events", "run_session.created"), 200, Publishers(Go))

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	It("an update that triggers itself loops", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		leaderboard, _ := declareEventBus(run, topology.Classic)
		ranker := run.Consumer(Python, leaderboard, Emitting(To("events", "run_session.updated.rank")))

		run.Backlog(To("events", "run_session.created"), 2, Publishers(Node))
		ranker.AwaitDeliveries(50)

		Expect(run.Finish()).To(Violate(check.NoLoop))
	})
})
