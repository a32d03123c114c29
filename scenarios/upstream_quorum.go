package scenarios

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/topology"
)

var _ = Describe("upstream: a quorum queue", Label("upstream", "quorum"), func() {
	It("commits transactions that it is too full to take (server 8966)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, onePinnedNode()...)
		orders := run.Queue("orders", Quorum, Argument("x-max-length", 5), Argument("x-overflow", "reject-publish"))
		publisher := run.Channel()

		for _, messages := range []int{3, 6, 6} {
			publisher.Commit(orders, messages)
		}

		Expect(run.Finish()).To(Violate(check.NoLoss))
	})

	DescribeTable("that is handed a message back (server 10499)", func(ctx SpecContext, wishes []Setup, verdict OmegaMatcher) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Quorum, Argument("x-single-active-consumer", true))
		run.Check("a message that is handed back comes next", &requeuedComesNext{})

		run.Backlog(orders, 20, Publishers(Go))
		run.Consumer(Go, orders, Prefetch(1), RequeueEvery(5))

		Expect(run.Finish()).To(verdict)
	},
		Entry("puts it last on 3.10.8", Label("control"), threeOldNodes(), Violate(check.Expectations)),
		Entry("keeps its place on "+pinned, onePinnedNode(), Uphold(check.NoLoss, check.Expectations)),
	)

	DescribeTable("whose publisher's node was cut off (server 14589)", func(ctx SpecContext, wishes []Setup, verdict OmegaMatcher) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Quorum)
		follower := orders.Follower()
		run.Traffic(orders, Publishers(Go), Via(orders.Leader()))
		run.Traffic(orders, Publishers(Go), Via(follower), Window(4)) // with 32 in flight, a timer would send them again

		run.Heal(run.Inject(fault.CutOff(follower)))

		Expect(run.Finish()).To(verdict)
	},
		// Under Mnesia the heal would restart the node, and the channel with it.
		Entry("never confirms on that channel again on 4.1.3", Label("control"), []Setup{Version("4.1.3"), ShortTicks, Khepri}, Violate(check.Liveness, "confirms go-publisher-2")),
		Entry("goes on confirming on "+pinned, threePinnedNodes(), Uphold(check.NoLoss, check.Liveness)),
	)

	DescribeTable("that dead-letters to a queue whose node is down (server 3100)", func(ctx SpecContext, strategy string, verdict OmegaMatcher) {
		run := Start(ctx, threePinnedNodes()...)
		expired := run.Queue("expired", Classic, On(run.Node("mirror-2")))
		offers := run.Queue("offers", Quorum, deadLettersTo("expired"), Argument("x-dead-letter-strategy", strategy), Argument("x-message-ttl", 0))
		run.Waive(check.Resync, "offers keeps no backlog")

		crash := run.Inject(fault.Kill(expired.Leader()))
		run.Backlog(offers, 100, Publishers(Go))
		run.Heal(crash)

		Expect(run.Finish()).To(verdict)
	},
		Entry("loses the messages by default", Label("control"), "at-most-once", Violate(check.NoLoss)),
		Entry("keeps them under at-least-once", "at-least-once", Uphold(check.NoLoss)),
	)

	DescribeTable("whose delivery limit is lifted by a policy (NServiceBus 1688)", func(ctx SpecContext, whileDown bool, verdict OmegaMatcher) {
		run := Start(ctx, threePinnedNodes()...)
		orders := run.Queue("orders", Quorum, Argument("x-quorum-initial-group-size", 1), On(run.Node("mirror-2")))
		run.Waive(check.Order, "there is one message")
		run.Channel().Send(orders, 1)

		var outage []*Injected
		if whileDown {
			outage = append(outage, run.Inject(fault.Kill(orders.Leader())))
		}
		run.Declare(Topology().Policy("unlimited", "^orders$", topology.Arguments{"delivery-limit": -1}).Definitions())
		run.Heal(outage...)
		handBack(run, orders, 30)

		Expect(run.Finish()).To(verdict)
	},
		Entry("still drops a message if it was down at the time", Label("control"), true, Violate(check.NoLoss)),
		Entry("keeps a message if it was up", false, Uphold(check.NoLoss)),
	)

	// The leader drops deliveries while 128 MB wait for the consumer's node, whose channel then asks for them again.
	// From Ra 2.16 it drops none, so this says nothing about 4.2.
	It("on 3.13 reorders the deliveries that a stalled node missed (server 16008)", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, Mirroring)
		orders := run.Queue("orders", Quorum, Argument("x-quorum-initial-group-size", 1))
		leader, far := orders.Leader(), run.Node("mirror-1")
		consumer := run.Consumer(Go, orders, Via(far), Prefetch(1000))

		stall := run.Inject(fault.Pause(far))
		run.Backlog(orders, 200, Publishers(Go), Via(leader), BodySize(1<<20), Window(4))
		run.Heal(stall)
		consumer.AwaitDeliveries(100)
		run.Backlog(orders, 10, Publishers(Go), Via(leader))

		Expect(run.Finish()).To(Violate(check.Order))
	})

	// Ra saves a new queue's name half a second or more after its declaration.
	DescribeTable("that is killed straight after its declaration", Label("control"), func(ctx SpecContext, wishes []Setup) {
		run := Start(ctx, wishes...)
		publisher := run.Channel()

		publisher.Send(run.Queue("orders", Quorum, Young), 32)
		run.Heal(run.Inject(fault.Kill(run.Nodes()...)))

		Expect(run.Finish()).To(Violate(check.Liveness, "leader orders"))
	},
		Entry("comes back empty and leaderless on one node", onePinnedNode()),
		Entry("comes back empty and leaderless on three nodes", threePinnedNodes()),
	)
})

// handBack expects to be able to requeue a queue's only message so many times.
func handBack(run *Run, queue *Queue, times int) {
	GinkgoHelper()
	channel, err := run.Dial().Channel()
	Expect(err).NotTo(HaveOccurred())
	defer channel.Close()
	deliveries, err := channel.Consume(queue.Name(), "", false, false, false, false, nil)
	Expect(err).NotTo(HaveOccurred())
	for done := range times {
		select {
		case message := <-deliveries:
			Expect(message.Nack(false, true)).To(Succeed())
		case <-time.After(5 * time.Second):
			run.Expect("the message keeps coming back", false, fmt.Sprint("it came ", done, " times"))
			return
		}
	}
}
