package harness

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

// planned is a run with definitions and no broker.
func planned(t *testing.T, definitions topology.Definitions) *Run {
	r := &Run{
		ctx: t.Context(), vhost: "own", tally: newTally(), history: history.NewWriter(io.Discard, time.Now()),
		cluster: &cluster.Cluster{Version: "4.2.5", Nodes: make([]*cluster.Node, 3)},
	}
	r.plan.add(r.adopt(definitions, r.vhost))
	for _, q := range r.plan.definitions.Queues {
		r.register(&Queue{run: r, name: q.Name})
	}
	return r
}

func TestRoutesAndRulesComeFromTheModel(t *testing.T) {
	g := NewWithT(t)
	r := planned(t, Topology().Exchange("in", topology.Topic).Exchange("dead", topology.Direct).
		Queue("work", topology.Quorum, topology.Arguments{"x-dead-letter-exchange": "dead"}).Bind("in", "work", "job.*").
		Queue("wait", topology.Classic).Bind("dead", "wait", "job.new").
		Queue("other", topology.Classic, topology.Arguments{"x-max-length": 7, "x-message-ttl": 3_600_000}).Bind("dead", "other", "job.old").
		Policy("delay", "^wait$", topology.Arguments{"message-ttl": 0, "dead-letter-exchange": "in"}).Definitions())

	routes := r.resolve(To("in", "job.new", "job"), 0)
	r.deriveRules(r.queues)

	g.Expect(routes[0].Queues).To(Equal([]string{"work"}))
	g.Expect(routes[1].Queues).To(BeEmpty())
	g.Expect([]history.Event{r.queues[0].rules, r.queues[1].rules, r.queues[2].rules}).To(Equal([]history.Event{
		{Type: history.Queue, Queue: "work", Replicas: 3, DeadLetter: []string{"wait"}, DeliveryLimit: new(20), ByPriority: true},
		{Type: history.Queue, Queue: "wait", Replicas: 1, DeadLetter: []string{"work"}, Expires: true},
		{Type: history.Queue, Queue: "other", Replicas: 1, MaxLength: new(7)},
	}))
	g.Expect(r.QueueNamed("wait").emptiesItself()).To(BeTrue())
	g.Expect(r.QueueNamed("other").emptiesItself()).To(BeFalse())
}

func TestAQueueKeepsItsVirtualHostsDefaultType(t *testing.T) {
	r := planned(t, topology.Definitions{
		Vhosts: []topology.Vhost{{Name: "/"}, {Name: "shop", Metadata: topology.Arguments{"default_queue_type": "quorum"}}},
		Queues: []topology.Queue{{Vhost: "shop", Name: "orders", Durable: true}},
	})
	NewWithT(t).Expect(r.QueueNamed("orders").Settings().Type).To(Equal(topology.Quorum))
}

func TestTheTallyTellsAReturnFromASilentDrop(t *testing.T) {
	tally := newTally()
	tally.count([]byte(`{"type":"publish","client":"p","chan":"c","id":"back","queues":[]}
{"type":"publish","client":"p","chan":"c","id":"gone","queues":[]}
{"type":"publish","client":"p","chan":"c","id":"owed","queues":["q"]}
{"type":"return","client":"p","chan":"c","id":"back"}
{"type":"confirm","client":"p","chan":"c","id":"back"}
{"type":"confirm","client":"p","chan":"c","id":"gone"}
{"type":"return","client":"p","chan":"c","id":"owed"}
{"type":"confirm","client":"p","chan":"c","id":"owed"}
`))
	backlog, _ := tally.reserve("q")
	NewWithT(t).Expect([]int{tally.returned, tally.swallowed, backlog}).To(Equal([]int{1, 1, 0}))
}
