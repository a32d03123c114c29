package scenarios

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

// bridges are the controls for a mirrored queue whose leader is the only bridge: see docs/upstream.md.
func bridges(handling string, wishes []Setup) {
	start := func(ctx SpecContext) (*Run, *Queue) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Python), Via(orders.Leader()))
		return run, orders
	}
	if handling == "autoheal" {
		It("control: after a bridge the cluster does not become whole", Label("control", "upstream"), func(ctx SpecContext) {
			run, orders := start(ctx)
			run.RecoverWithin(20 * time.Second)
			survive(run, bridgeNoticedBy(2, orders.Leader()))
			Expect(run.Finish()).To(Violate(check.Liveness, "waiting for the nodes to meet again"))
		})
		return
	}

	It("control: a bridge that both mirrors notice at once crashes the leader", Label("control", "upstream"), func(ctx SpecContext) {
		run, orders := start(ctx)
		crashed := false
		// The crash is a race inside the broker, which about every second bridge loses.
		for bridges := 0; bridges < 14 && !crashed; bridges++ {
			leader := orders.Leader()
			run.AwaitConfirms(3000)
			split := run.Inject(bridgeNoticedBy(2, leader))
			run.TryConfirms(100_000, 3*time.Second) // a mirror leaves the leader after net_setuptime
			run.Heal(split)

			log, err := leader.Log(ctx)
			Expect(err).NotTo(HaveOccurred())
			crashed = strings.Contains(log, "{gm,last_ack,")
			run.Expect("the leader outlives the bridge", !crashed, "its log")
		}
		Expect(run.Finish()).To(Violate(check.Expectations, "the leader outlives the bridge"))
	})
}

// bridgeNoticedBy is a Bridge that one or both of its ends notice at once. An end that waits for
// its net tick does so seconds later. Left to their ticks, both would notice at about the same time, or not.
func bridgeNoticedBy(ends int, middle *cluster.Node) fault.Fault {
	bridge := fault.Bridge(middle)
	bridge.Action = noticedAtOnce{bridge.Action, middle.Peers(), ends}
	return bridge
}

type noticedAtOnce struct {
	fault.Action
	ends  []*cluster.Node
	eager int
}

func (n noticedAtOnce) Inject(ctx context.Context, stage *fault.Stage) error {
	err := n.Action.Inject(ctx, stage)
	for i := 0; i < n.eager && err == nil; i++ {
		err = n.ends[i].Eval(ctx, nil, `disconnect_node(binary_to_atom(hd(Args)))`, n.ends[1-i].ErlangName())
	}
	return err
}
