package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

var _ = Describe("evidence", Label("quorum", "evidence"), func() {
	It("is absent for every fault when nothing was injected", func(ctx SpecContext) {
		run := Start(ctx, ThreeNodes)
		orders, traffic := ordersUnderLoad(run, Quorum)
		node, consumer := orders.Follower(), traffic.Consumers[0]

		run.ExpectNoEvidence(
			fault.Kill(node), fault.Blackout(node), fault.Stop(node), fault.Restart(node), fault.Wipe(node), fault.KillClient(consumer),
			fault.CutOff(node), fault.Apart(run.Nodes()...), fault.OneWay(node), fault.Bridge(node), fault.BriefBridge(node), fault.Flap(node, 3),
			fault.LosePackets(node, 5), fault.CapBandwidth(node, 1000), fault.ResetLinks(node), fault.Blip(node),
			fault.DelayClients(time.Second, 0), fault.ThrottleClients(1000), fault.ResetClients(), fault.BlackHole(),
			fault.CutLink(fault.BeforeConfirm),
			fault.Pause(node), fault.StarveCPU(node, 0.1), fault.KillQueue(orders), fault.Freeze(consumer),
			fault.PowerCut(node), fault.FillDisk(node), fault.MemoryAlarm(node), fault.DiskAlarm(node),
			fault.Drain(node), fault.TransferLeader(orders, node), fault.RemoveReplica(orders, node), fault.Replace(node),
			fault.ChangePolicy(orders, map[string]any{"max-length": 1}), fault.RollingUpgrade("4.2"),
		)

		Expect(run.Finish()).To(Uphold(check.Expectations))
	})
})
