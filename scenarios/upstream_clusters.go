package scenarios

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

var _ = Describe("upstream: a cluster", Label("upstream"), func() {
	It("nacks a message that one of its two queues took (server 4888)", Label("control", "classic"), func(ctx SpecContext) {
		run := Start(ctx, threePinnedNodes()...)
		near, far := run.Queue("near", Classic), run.Queue("far", Classic, On(run.Node("mirror-2")))
		run.Declare(Topology().Exchange("events", topology.Fanout).Bind("events", "near", "").Bind("events", "far", "").Definitions())
		run.Check("a nacked message is in no queue", &nackedStaysAway{})
		publisher := run.Channel(Via(near.Leader()))

		publisher.Send(To("events"), 5)
		crash := run.Inject(fault.Kill(far.Leader()))
		publisher.Send(To("events"), 5)
		run.Heal(crash)

		Expect(run.Finish()).To(Violate(check.Expectations))
	})

	// On 3.10.8 a message for one queue goes straight to its mirrors, and overtakes one for several, which is relayed.
	DescribeTable("that routes to one mirrored queue and to several in turn (server 6115)", Label("mirrored"), func(ctx SpecContext, wishes []Setup, verdict OmegaMatcher) {
		run := Start(ctx, wishes...)
		shop := Topology().Exchange("events", topology.Fanout).Policy("mirrored", "", topology.Arguments{"ha-mode": "all"})
		for _, name := range []string{"audit", "billing", "mail"} {
			shop.Queue(name, topology.Classic).Bind("events", name, "")
		}
		run.Declare(shop.Definitions())

		run.Channel().Send(To("events").And(To("", "audit")), 1000)

		Expect(run.Finish()).To(verdict)
	},
		Entry("stops confirming on 3.10.8", Label("control"), threeOldNodes(), Violate(check.Liveness, "confirms channel-1")),
		Entry("confirms everything on 3.13", []Setup{Mirroring}, Uphold(check.NoLoss, check.Order, check.Liveness)),
	)

	It("never boots in order after all its nodes died at once (server 2472)", Label("control", "classic", "nodes"), func(ctx SpecContext) {
		run := Start(ctx, threeOldNodes()...)
		run.Channel().Send(run.Queue("orders", Classic), 10)
		run.Heal(run.Inject(fault.Blackout(run.Nodes()...)))
		Expect(run.Finish()).To(Violate(check.Liveness, "boot rabbit: rabbit died by itself"))
	})

	DescribeTable("whose links drop for milliseconds (server 17319)", Label("quorum", "links"), func(ctx SpecContext, wishes []Setup, verdict OmegaMatcher) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Quorum)
		run.Traffic(orders, Publishers(Go), Via(orders.Leader()))
		follower := orders.Follower()

		blip := run.Inject(fault.Blip(follower))
		run.AwaitConfirms(3000)
		expectNoSplit(run, follower, 10*time.Second)
		run.Heal(blip)

		Expect(run.Finish()).To(verdict)
	},
		Entry("stays split under Mnesia and pause_minority", Label("control"),
			[]Setup{Version(pinned), Mnesia, Conf("cluster_partition_handling = pause_minority")}, Violate(check.Liveness, "recovery cluster", "is partitioned from [rabbit@")),
		Entry("is whole under Khepri", threePinnedNodes(), Uphold(check.NoLoss, check.Resync, check.Liveness)),
	)

	DescribeTable("that imports a quorum queue as it first boots (server 3850)", Label("quorum"), func(ctx SpecContext, hint string, verdict OmegaMatcher) {
		run := Start(ctx, Version(pinned), BootingFrom(Topology().Queue("imported", topology.Quorum).Definitions()), Conf(hint))
		run.Channel().Send(run.Queue("orders", Quorum), 10)

		var imported cluster.QueueView
		run.Await("a leader of the imported queue", func(ctx context.Context) (err error) {
			_, imported, err = run.Node("rabbit").Cluster().Queues(ctx, topology.DefaultVhost).Leader("imported")
			return err
		})
		run.Expect("the imported queue has three members", len(imported.Members) == 3, imported.Members)

		Expect(run.Finish()).To(verdict)
	},
		Entry("gives it one member", Label("control"), "", Violate(check.Expectations)),
		Entry("gives it three with a hint of its size", "cluster_formation.target_cluster_size_hint = 3", Uphold(check.Expectations)),
	)
})

// expectNoSplit expects a node to be in no partition within some time, and without an operator.
func expectNoSplit(run *Run, node *cluster.Node, limit time.Duration) {
	GinkgoHelper()
	var view cluster.View
	deadline := time.Now().Add(limit)
	run.Await("the split to end", func(ctx context.Context) (err error) {
		if view, err = node.View(ctx); err == nil && len(view.Partitioned) > 0 && time.Now().Before(deadline) {
			err = fmt.Errorf("%s is partitioned from %v", node, view.Partitioned)
		}
		return err
	})
	run.ExpectProgress(history.Recovers, "cluster", len(view.Partitioned) == 0,
		fmt.Sprintf("%s runs, sees %v and is partitioned from %v", node, view.Running, view.Partitioned))
}
