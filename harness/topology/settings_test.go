package topology_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/topology"
)

func settingsOn(t *testing.T, major int, b *topology.Builder) topology.Settings {
	t.Helper()
	settings, err := topology.NewModel(b.Definitions()).Settings("/", "q", topology.Broker{Major: major, Nodes: 5})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return settings
}

func TestOnlyTheWinningPolicyCountsAndLimitsTakeTheLowest(t *testing.T) {
	g := NewWithT(t)
	s := settingsOn(t, 3, topology.In("/").
		Queue("q", topology.Classic, args{"x-message-ttl": 50, "x-max-length": 90, "x-dead-letter-exchange": "", "x-overflow": "reject-publish"}).
		Policy("outranked", ".*", args{"ha-mode": "all"}).
		Policy("winner", "^q$", args{"message-ttl": 70, "max-length": 30, "dead-letter-exchange": "x", "dead-letter-routing-key": "k", "overflow": "drop-head"}).
		Policy("for quorum queues", "q", args{"delivery-limit": 1}).
		Parameter("operator_policy", "cap", args{"pattern": "q", "definition": args{"max-length": 10}}))
	g.Expect(s.Policy.Name).To(Equal("winner"))
	s.Policy = nil
	g.Expect(s).To(Equal(topology.Settings{
		Type: topology.Classic, Replicas: 1, MessageTTL: new(int64(50)), MaxLength: new(int64(10)),
		Overflow: topology.RejectPublish, DeadLetter: &topology.DeadLetter{Key: new("k")},
	}))
}

func TestSettingsThatDependOnTheVersion(t *testing.T) {
	g := NewWithT(t)
	mirrored := withQueues("q").Policy("ha", "", args{"ha-mode": "exactly", "ha-params": 2})
	g.Expect(settingsOn(t, 3, mirrored)).To(And(HaveField("Replicas", 2), HaveField("ManualSync", true)))
	g.Expect(settingsOn(t, 4, mirrored).Replicas).To(Equal(1))

	quorum := topology.In("/").Queue("q", topology.Quorum)
	g.Expect(settingsOn(t, 3, quorum)).To(And(HaveField("Replicas", 3), HaveField("DeliveryLimit", BeNil())))
	g.Expect(settingsOn(t, 4, quorum).DeliveryLimit).To(HaveValue(BeEquivalentTo(20)))
	g.Expect(settingsOn(t, 4, quorum.Policy("off", "", args{"delivery-limit": -1})).DeliveryLimit).To(BeNil())
	g.Expect(settingsOn(t, 4, topology.In("/").Queue("q", topology.Stream)).Replicas).To(Equal(5))
}

func TestAtLeastOnceDeadLetteringNeedsRejectPublish(t *testing.T) {
	g := NewWithT(t)
	b := topology.In("/").Queue("q", topology.Quorum, args{"x-dead-letter-exchange": "x", "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"})
	g.Expect(settingsOn(t, 4, b).DeadLetter.AtLeastOnce).To(BeTrue())
	g.Expect(settingsOn(t, 4, b.Policy("p", "", args{"overflow": "drop-head"})).DeadLetter.AtLeastOnce).To(BeFalse())
}

func TestAPatternThatCannotBeUsedIsAnError(t *testing.T) {
	name := strings.Repeat("a", 60) + "!"
	for pattern, reason := range map[string]string{"(": "closing", "^(?=a)(a+)+$": "backtracks"} {
		model := topology.NewModel(withQueues(name).Policy("p", pattern, args{"max-length": 1}).Definitions())
		NewWithT(t).Expect(model.Settings("/", name, topology.Broker{})).Error().To(MatchError(ContainSubstring(reason)))
	}
}
