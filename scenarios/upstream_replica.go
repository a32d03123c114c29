package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

const ownReplica = `% this node's replica of a quorum queue
[VHost, Name] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
{Registered, _} = Leader = amqqueue:get_pid(Q),
Replica = {Registered, node()},
`

// A consumer is served by the replica on its node, and by the leader once that one is removed. The leader can
// overtake it, and the channel then fetches what it missed, in reverse. Holding the replica back forces that race.
var _ = Describe("upstream: a replica that is being removed", Label("upstream", "quorum"), func() {
	It("reverses the deliveries that it still had to make", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders := run.Queue("orders", Quorum)
		leader, follower := orders.Leader(), orders.Follower()
		onFollower := func(code string) {
			GinkgoHelper()
			Expect(follower.Eval(ctx, nil, ownReplica+code, run.Broker().VHost, orders.Name())).To(Succeed())
		}
		consumer := run.Consumer(Python, orders, Via(follower))
		run.Backlog(orders, 10, Publishers(Go), Via(leader))
		consumer.AwaitDeliveries(10)

		onFollower(`sys:suspend(Registered)`)
		run.Backlog(orders, 20, Publishers(Go), Via(leader))
		onFollower(`{ok, _, _} = ra:remove_member(Leader, Replica), ok`)
		run.Backlog(orders, 10, Publishers(Go), Via(leader))
		onFollower(`sys:resume(Registered)`)
		consumer.AwaitDeliveries(30)
		onFollower(`{ok, _, _} = ra:add_member(Leader, Replica), ok`)

		Expect(run.Finish()).To(Violate(check.Order))
	})
})
