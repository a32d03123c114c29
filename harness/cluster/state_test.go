package cluster

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var everyone = []string{"rabbit@a", "rabbit@b", "rabbit@c"}

// seen builds a look at the queue q from the views of the nodes a, b and c, in that order.
func seen(c *Cluster, views ...QueueView) Queues {
	queues := Queues{Views: map[string]map[string]QueueView{}, Silent: map[string]string{}, cluster: c}
	for index, node := range c.Nodes {
		if index < len(views) {
			queues.Views[node.Name] = map[string]QueueView{"q": views[index]}
		} else {
			queues.Silent[node.Name] = "down"
		}
	}
	return queues
}

func threeNodes() *Cluster { return &Cluster{Nodes: []*Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}} }

func raft(leader string, leads bool, position int) QueueView {
	return QueueView{Type: "quorum", Members: everyone, Leader: "rabbit@" + leader, Leads: leads, Following: !leads, Position: position, Written: position}
}

func TestALeaderNeedsAMajority(t *testing.T) {
	g, c := NewWithT(t), threeNodes()
	leader, _, err := seen(c, raft("a", true, 5), raft("b", true, 9), raft("b", false, 9)).Leader("q")
	g.Expect(leader, err).To(BeIdenticalTo(c.Nodes[1]), "a was cut off, and still claims to lead")

	g.Expect(seen(c, raft("a", true, 5)).Leader("q")).Error().To(MatchError(ContainSubstring("no agreed, live leader")))
	g.Expect(seen(c, raft("c", false, 5), raft("c", false, 5)).Leader("q")).Error().To(HaveOccurred(), "the followers' leader is dead")
	g.Expect(seen(c, raft("a", true, 5)).Leader("other")).Error().To(MatchError(ErrNoSuchQueue))
	g.Expect(seen(c).Leader("q")).Error().NotTo(MatchError(ErrNoSuchQueue), "silence does not say that a queue is gone")
}

func TestAnOnlineReplicaIsNotYetSynced(t *testing.T) {
	g, c := NewWithT(t), threeNodes()
	first := seen(c, raft("a", true, 100), raft("a", false, 99), raft("a", false, 10))
	later := seen(c, raft("a", true, 120), raft("a", false, 110), raft("a", false, 60))
	g.Expect(later.synced("q", c.Nodes[1], first)).To(BeTrue())
	g.Expect(later.synced("q", c.Nodes[2], first)).To(BeFalse())
	g.Expect(seen(c, raft("a", true, 120), raft("a", false, 120)).synced("q", c.Nodes[1], first)).To(BeFalse(), "c has not agreed")
}

func TestEveryNodeMustAgreeThatAMirrorIsSynced(t *testing.T) {
	g, c := NewWithT(t), threeNodes()
	mirrored := func(leads bool, synced ...string) QueueView {
		return QueueView{Type: "classic", Members: everyone, Leader: "rabbit@a", Leads: leads, Following: !leads, SyncedMirrors: synced}
	}
	look := seen(c, mirrored(true, "rabbit@b", "rabbit@c"), mirrored(false, "rabbit@b"), mirrored(false, "rabbit@b", "rabbit@c"))
	g.Expect([]bool{look.synced("q", c.Nodes[0], look), look.synced("q", c.Nodes[1], look), look.synced("q", c.Nodes[2], look)}).
		To(Equal([]bool{true, true, false}))
}

func TestPortsStayOnLoopbackUnlessTheEngineIsRemote(t *testing.T) {
	for dockerHost, want := range map[string][2]string{
		"":                            {"127.0.0.1", "127.0.0.1"},
		"unix:///var/run/docker.sock": {"127.0.0.1", "127.0.0.1"},
		"tcp://localhost:2375":        {"127.0.0.1", "127.0.0.1"},
		"tcp://[::1]:2375":            {"127.0.0.1", "127.0.0.1"},
		"tcp://docker.test:2376":      {"docker.test", "0.0.0.0"},
	} {
		dial, bind := publishedPorts(dockerHost)
		NewWithT(t).Expect([2]string{dial, bind.String()}).To(Equal(want), dockerHost)
	}
}

func TestABootFailureIsCutToItsCause(t *testing.T) {
	log := strings.Repeat("starting\n", 100) + "unknown setting x\nBOOT FAILED\n" + strings.Repeat("a stack frame\n", 100)
	NewWithT(t).Expect(bootFailure(log)).To(And(ContainSubstring("unknown setting x"), WithTransform(func(s string) int { return strings.Count(s, "\n") }, BeNumerically("<", 30))))
}
