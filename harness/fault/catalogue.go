package fault

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/suggest"
)

// The arguments that an entry may take.
const (
	takesNothing      = ""
	takesNode         = "NODE"
	takesNodes        = "NODE..."
	takesQueue        = "QUEUE"
	takesQueueAndNode = "QUEUE NODE"
)

// Entry is a fault that can be asked for by name.
type Entry struct {
	Name  string `json:"name"`
	Takes string `json:"takes"`
	About string `json:"about"`

	make func(Queue, []*cluster.Node) Fault
}

// Catalogue lists the faults that a person can aim at a running cluster.
func Catalogue() []Entry {
	return []Entry{
		onNodes("kill", "end brokers with SIGKILL", Kill),
		onNodes("stop", "shut brokers down in good order", Stop),
		onNode("restart", "stop a broker and start it again", Restart),
		onNode("wipe", "kill a broker and delete its disk", Wipe),
		onNode("replace", "take a node out of the cluster; a blank one joins at the heal", Replace),
		onNode("pause", "freeze a broker with its sockets open", Pause),
		onNode("drain", "put a node into maintenance", Drain),
		onNode("starve-cpu", "leave a broker a twentieth of a core", func(n *cluster.Node) Fault { return StarveCPU(n, 0.05) }),
		onNode("memory-alarm", "raise a node's memory alarm", MemoryAlarm),
		onNode("disk-alarm", "raise a node's disk alarm", DiskAlarm),
		onNode("partition", "cut a node off from its peers, until they notice", CutOff),
		onNode("partition-one-way", "drop what a node sends to its peers", OneWay),
		onNode("partition-bridge", "let a node's peers see only it", Bridge),
		onNode("reset-links", "reset a node's connections to its peers", ResetLinks),
		onNode("blip", "have a node part from its peers and connect again at once", Blip),
		onNode("packet-loss", "drop a tenth of a node's packets", func(n *cluster.Node) Fault { return LosePackets(n, 10) }),
		{"kill-queue", takesQueue, "kill the process that leads a queue", func(q Queue, _ []*cluster.Node) Fault { return KillQueue(q) }},
		{"transfer-leader", takesQueueAndNode, "make a node a queue's leader", func(q Queue, n []*cluster.Node) Fault { return TransferLeader(q, n[0]) }},
		{"remove-replica", takesQueueAndNode, "take a queue's replica from a node", func(q Queue, n []*cluster.Node) Fault { return RemoveReplica(q, n[0]) }},
		onClients("reset-clients", "reset every client's connection", ResetClients),
		onClients("black-hole", "let the clients' connections go silent", BlackHole),
		onClients("delay-clients", "delay the clients' traffic by 200 ms", func(...Client) Fault { return DelayClients(200*time.Millisecond, 0) }),
	}
}

func onNodes(name, about string, fault func(...*cluster.Node) Fault) Entry {
	return Entry{name, takesNodes, about, func(_ Queue, nodes []*cluster.Node) Fault { return fault(nodes...) }}
}

func onNode(name, about string, fault func(*cluster.Node) Fault) Entry {
	return Entry{name, takesNode, about, func(_ Queue, nodes []*cluster.Node) Fault { return fault(nodes[0]) }}
}

func onClients(name, about string, fault func(...Client) Fault) Entry {
	return Entry{name, takesNothing, about, func(Queue, []*cluster.Node) Fault { return fault() }}
}

// Lookup finds an entry, and checks that it has the arguments that it takes. nodes are the names that a node may have.
func Lookup(name string, arguments, nodes []string) (Entry, error) {
	var known []string
	for _, entry := range Catalogue() {
		if known = append(known, entry.Name); strings.EqualFold(entry.Name, name) {
			return entry, entry.check(arguments, nodes)
		}
	}
	return Entry{}, suggest.Unknown("fault", name, known)
}

func (e Entry) check(arguments, nodes []string) error {
	if wanted := len(strings.Fields(e.Takes)); len(arguments) < wanted || len(arguments) > wanted && e.Takes != takesNodes {
		return fmt.Errorf("write: stoat fault %s", strings.TrimSpace(e.Name+" "+e.Takes))
	}
	_, targets := e.split(arguments)
	for index, node := range targets {
		if !slices.Contains(nodes, node) {
			return suggest.Unknown("node", node, nodes)
		}
		if slices.Contains(targets[:index], node) {
			return fmt.Errorf("%s is named twice", node)
		}
	}
	return nil
}

func (e Entry) split(arguments []string) (queue namedQueue, nodes []string) {
	if strings.HasPrefix(e.Takes, takesQueue) {
		return namedQueue(arguments[0]), arguments[1:]
	}
	return "", arguments
}

// Make aims the fault with arguments that Lookup has checked.
func (e Entry) Make(c *cluster.Cluster, arguments []string) (Fault, error) {
	queue, names := e.split(arguments)
	var nodes []*cluster.Node
	for _, name := range names {
		node := c.Node(name)
		if !node.Up() {
			return Fault{}, fmt.Errorf("%s is down already", name)
		}
		nodes = append(nodes, node)
	}
	return e.make(queue, nodes), nil
}

type namedQueue string

func (q namedQueue) Name() string { return string(q) }
