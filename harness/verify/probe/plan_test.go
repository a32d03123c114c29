package probe

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/topology"
)

type args = topology.Arguments

func planOf(t *testing.T, b *topology.Builder, skip ...string) (*Plan, map[string]*Queue) {
	t.Helper()
	plan, err := NewPlan(b.Definitions(), topology.Broker{Major: 4, Nodes: 3}, skip)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	byLabel := map[string]*Queue{}
	for _, q := range plan.Queues {
		byLabel[q.Label] = q
	}
	return plan, byLabel
}

func copied(t *testing.T, plan *Plan, name string) topology.Settings {
	settings, err := topology.NewModel(plan.Definitions).Settings("probe:/", name, topology.Broker{Major: 4, Nodes: 3})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return settings
}

func deadLettersTo(queue string) args {
	return args{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

func TestProbesGoThroughTheBindingsOfACopy(t *testing.T) {
	g := NewWithT(t)
	plan, queues := planOf(t, topology.In("shop").Exchange("all", topology.Fanout).Exchange("hash", "x-consistent-hash").
		Queue("a", topology.Quorum).Queue("b", topology.Quorum).Queue("c", topology.Quorum).Queue("d", topology.Quorum).
		Bind("all", "a", "").Bind("all", "b", "").Bind("hash", "c", "1").Bind("all", "d", ""), "shop/d")
	g.Expect(plan.Definitions.AllVhosts()).To(ConsistOf(HaveField("Name", "probe:shop")))
	g.Expect(plan.Definitions.Bindings).NotTo(ContainElement(HaveField("Destination", "d")))
	g.Expect(plan.vhosts[0].routes).To(HaveLen(2), "the queues of one fanout share its messages")
	g.Expect(plan.vhosts[0].routes[0].ids).To(ConsistOf("probe:shop/a", "probe:shop/b"))
	g.Expect([]bool{queues["shop/a"].Bypassed, queues["shop/c"].Bypassed}).To(Equal([]bool{false, true}))
}

func TestALimitStaysOnlyWhereItLeadsOn(t *testing.T) {
	g := NewWithT(t)
	team := topology.In("/").Policy("brief", "^(drops|waits|nowhere)$", args{"message-ttl": int64(500), "max-length": int64(5)}).
		Queue("drops", topology.Quorum).Queue("waits", topology.Quorum, deadLettersTo("drops")).Queue("nowhere", topology.Classic, deadLettersTo("missing"))
	plan, queues := planOf(t, team)
	for _, name := range []string{"drops", "nowhere"} {
		g.Expect(*copied(t, plan, name).MessageTTL).To(Equal(outOfReach), name)
		g.Expect(queues[name].rules()).To(And(HaveField("Expires", false), HaveField("MaxLength", BeNil())), "nothing may excuse a loss in %s", name)
		g.Expect(queues[name].Lifted).To(BeTrue())
	}
	g.Expect(copied(t, plan, "waits")).To(And(HaveField("MessageTTL", HaveValue(BeEquivalentTo(500))), HaveField("MaxLength", HaveValue(BeEquivalentTo(5)))))
	g.Expect(queues["waits"].rules()).To(And(HaveField("Expires", true), HaveField("DeadLetter", ConsistOf("probe:drops"))))
	g.Expect(team.Definitions().Policies[0].Definition).To(HaveKeyWithValue("message-ttl", int64(500)), "applications keep the real limits")
}

func TestACircleOfLimitsIsBroken(t *testing.T) {
	ttl := args{"x-message-ttl": int64(100)}
	_, queues := planOf(t, topology.In("/").Queue("a", topology.Classic, ttl, deadLettersTo("b")).Queue("b", topology.Classic, ttl, deadLettersTo("a")).
		Queue("self", topology.Classic, ttl, deadLettersTo("self")))
	NewWithT(t).Expect([]bool{queues["a"].Lapses, queues["b"].Lapses, queues["self"].Lapses}).To(Equal([]bool{true, false, false}))
}

func TestDeadLettersThatGoDifferentWaysAreNotFollowed(t *testing.T) {
	_, queues := planOf(t, topology.In("/").Exchange("in", topology.Topic).Exchange("out", topology.Direct).
		Queue("wait", topology.Classic, args{"x-message-ttl": int64(100), "x-dead-letter-exchange": "out"}).Queue("a", topology.Classic).Queue("b", topology.Classic).
		Bind("in", "wait", "a").Bind("in", "wait", "b").Bind("in", "b", "b").Bind("out", "a", "a").
		Queue("tap", topology.Classic).Bind("in", "tap", "b").Bind("out", "b", "b"))
	NewWithT(t).Expect(queues["wait"]).To(And(HaveField("Lapses", false), HaveField("Lifted", true), HaveField("DeadLetters", BeEmpty())))
}

func TestBadPlansAreRefused(t *testing.T) {
	g, team := NewWithT(t), topology.In("/").Queue("orders", topology.Quorum)
	_, err := NewPlan(team.Definitions(), topology.Broker{}, []string{"ordres"})
	g.Expect(err).To(MatchError(ContainSubstring(`did you mean "orders"`)))
	for i := range MaxQueues {
		team.Queue(fmt.Sprint(i), topology.Classic)
	}
	_, err = NewPlan(team.Definitions(), topology.Broker{}, nil)
	g.Expect(err).To(MatchError(ContainSubstring("at most 1000")))
}
