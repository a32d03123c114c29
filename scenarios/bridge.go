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

// mostBridges is how often a control meets a race inside the broker, which about every second bridge loses.
const mostBridges = 14

// bridgeAbortsAutoheal and bridgeCrashesTheLeader are controls for findings in docs/upstream.md.
func bridgeAbortsAutoheal(wishes []Setup) {
	It("control: after a brief bridge the cluster does not become whole", Label("control", "upstream"), func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		run.RecoverWithin(20 * time.Second)
		run.Backlog(run.Queue("orders", Quorum), 100, Publishers(Go))
		middle := run.Node("rabbit")
		// It heals while its ends are about to leave the middle, which aborts autoheal.
		for bridges := 0; bridges < mostBridges && !run.Stuck(); bridges++ {
			run.Heal(run.Inject(noticedBy(2, fault.BriefBridge(middle), middle)))
		}
		Expect(run.Finish()).To(Violate(check.Liveness, "after the heal: waiting for"))
	})
}

func bridgeCrashesTheLeader(wishes []Setup) {
	It("control: a bridge that both mirrors notice at once crashes the leader", Label("control", "upstream"), func(ctx SpecContext) {
		run := Start(ctx, wishes...)
		orders := run.Queue("orders", Mirrored)
		run.Traffic(orders, Publishers(Go, Node), Consumers(Python), Via(orders.Leader()))
		crashed := false
		for bridges := 0; bridges < mostBridges && !crashed; bridges++ {
			leader := orders.Leader()
			run.AwaitConfirms(3000)
			split := run.Inject(noticedBy(2, fault.Bridge(leader), leader))
			run.TryConfirms(3000, 3*time.Second)
			run.Heal(split)

			log, err := leader.Log(ctx)
			Expect(err).NotTo(HaveOccurred())
			crashed = strings.Contains(log, "{gm,last_ack,")
			run.Expect("the leader outlives the bridge", !crashed, "its log")
		}
		Expect(run.Finish()).To(Violate(check.Expectations, "the leader outlives the bridge"))
	})
}

// noticedBy has one or both ends of a bridge notice it at once, and any other seconds later.
// Left to their net ticks, the gap between the two is a matter of chance.
func noticedBy(ends int, bridge fault.Fault, middle *cluster.Node) fault.Fault {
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
