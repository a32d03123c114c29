package plan

import (
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/fault"
)

// Kind is a fault that a plan can name.
type Kind struct {
	Name string
	// Make is its constructor in package fault, and Arguments what that is called with. Running a
	// plan and printing it both go by these, so the two cannot differ.
	Make      any
	Arguments []Argument

	traits trait
	// seconds is about what it adds to a plan on 4.2.
	seconds int
}

// Argument is a value with its spelling in Go, or one of the placeholders.
type Argument struct {
	Source string
	Value  any
}

// Placeholder is an Argument's Value for something that only a running scenario has.
type Placeholder int

// The placeholders. A fault that takes a client gets the first.
const (
	TheNodes Placeholder = iota
	TheQueue
	ThePublisher
	TheConsumer
)

type trait uint32

const (
	// What a fault does.
	downs       trait = 1 << iota // its node stops serving
	abrupt                        // without warning
	boots                         // its node boots again
	erases                        // its node loses its disk
	unsyncs                       // its node loses what it had not synced
	splits                        // it cuts links until the nodes notice
	stalls                        // its node may miss its peers' ticks
	resets                        // its node's connections to its peers end, and may come back at once
	degrades                      // links between nodes get worse
	blocks                        // no publisher gets on
	unseats                       // aimed at the leader, it causes an election
	lags                          // a replica has to catch up afterwards
	hitsAClient                   // one client stops
	// What it needs, to be applied and to show evidence.
	needsPeers
	needsOwnDisks
	needsWhole      // no fault on any node, link or queue
	needsAlone      // no other fault at all
	needsFlow       // messages get confirmed and delivered
	needsConnection // some node serves clients
	needsFollower
	// What it may be aimed at, apart from one node.
	mayTakeAll
	takesAll
)

func (k Kind) has(traits trait) bool { return k.traits&traits != 0 }

// Takes says whether the constructor is given something.
func (k Kind) Takes(wanted Placeholder) bool {
	return slices.ContainsFunc(k.Arguments, func(a Argument) bool {
		placeholder, is := a.Value.(Placeholder)
		return is && placeholder == wanted
	})
}

// onBroker says whether the fault acts on a node or a queue, and not on clients.
func (k Kind) onBroker() bool { return k.Takes(TheNodes) || k.Takes(TheQueue) }

// Kinds lists every fault that a plan can name. Where `stoat fault` has the same one, the name is the same.
func Kinds() []Kind {
	type list = []Argument
	nodes, queue := Argument{Value: TheNodes}, Argument{Value: TheQueue}
	publisher, consumer := Argument{Value: ThePublisher}, Argument{Value: TheConsumer}
	const outage, partition = downs | boots | unseats | lags, splits | needsPeers | lags
	policy := Argument{`map[string]any{"max-length": 10_000_000, "overflow": "reject-publish"}`, map[string]any{"max-length": 10_000_000, "overflow": "reject-publish"}}
	return []Kind{
		{"kill", fault.Kill, list{nodes}, outage | abrupt | mayTakeAll, 9},
		{"stop", fault.Stop, list{nodes}, outage | needsWhole | mayTakeAll, 11},
		{"restart", fault.Restart, list{nodes}, outage | needsWhole, 11},
		{"wipe", fault.Wipe, list{nodes}, outage | erases | needsWhole, 14},
		{"replace", fault.Replace, list{nodes}, outage | erases | needsWhole | needsPeers, 16},
		{"power-cut", fault.PowerCut, list{nodes}, outage | abrupt | unsyncs | needsOwnDisks | needsWhole | mayTakeAll, 12},
		{"full-disk", fault.FillDisk, list{nodes}, outage | unsyncs | blocks | needsOwnDisks | needsAlone, 16},
		{"pause", fault.Pause, list{nodes}, downs | stalls | unseats | lags, 6},
		{"drain", fault.Drain, list{nodes}, downs | unseats | lags | needsWhole, 4},
		{"starve-cpu", fault.StarveCPU, list{nodes, {"0.1", 0.1}}, stalls | needsFlow, 4},
		{"memory-alarm", fault.MemoryAlarm, list{nodes}, blocks | needsFlow, 4},
		{"disk-alarm", fault.DiskAlarm, list{nodes}, blocks | needsFlow, 4},

		{"partition", fault.CutOff, list{nodes}, partition | abrupt | unseats, 11},
		{"partition-one-way", fault.OneWay, list{nodes}, partition | unseats, 12},
		{"partition-bridge", fault.Bridge, list{nodes}, partition | needsWhole, 11},
		{"partition-apart", fault.Apart, list{nodes}, partition | needsWhole | takesAll, 13},
		{"partition-flapping", fault.Flap, list{nodes, {"2", 2}}, partition | needsWhole, 19},
		{"reset-links", fault.ResetLinks, list{nodes}, degrades | resets | needsPeers | needsFlow, 3},
		{"blip", fault.Blip, list{nodes}, degrades | resets | needsPeers | needsFlow, 3},
		{"packet-loss", fault.LosePackets, list{nodes, {"5", 5}}, degrades | needsPeers | needsFlow, 4},
		{"bandwidth-cap", fault.CapBandwidth, list{nodes, {"300_000", 300_000}}, degrades | stalls | needsPeers | needsAlone, 5},

		{"kill-queue", fault.KillQueue, list{queue}, unseats | needsFlow, 3},
		{"transfer-leader", fault.TransferLeader, list{queue, nodes}, unseats | needsPeers | needsWhole | needsFollower, 3},
		{"remove-replica", fault.RemoveReplica, list{queue, nodes}, lags | needsPeers | needsWhole | needsFollower, 4},
		{"change-policy", fault.ChangePolicy, list{queue, policy}, needsWhole, 2},

		{"reset-clients", fault.ResetClients, nil, needsConnection, 2},
		{"black-hole", fault.BlackHole, nil, needsFlow, 7},
		{"delay-clients", fault.DelayClients, list{{"50*time.Millisecond", 50 * time.Millisecond}, {"25*time.Millisecond", 25 * time.Millisecond}}, needsConnection, 3},
		{"throttle-clients", fault.ThrottleClients, list{{"60_000", 60_000}}, needsFlow, 4},
		{"cut-before-publish", fault.CutLink, list{{"fault.BeforePublish", fault.BeforePublish}}, needsFlow, 2},
		{"cut-mid-body", fault.CutLink, list{{"fault.MidBody", fault.MidBody}}, needsFlow, 2},
		{"cut-before-confirm", fault.CutLink, list{{"fault.BeforeConfirm", fault.BeforeConfirm}}, needsFlow, 2},
		{"cut-before-ack", fault.CutLink, list{{"fault.BeforeAck", fault.BeforeAck}}, needsFlow, 2},
		{"kill-publisher", fault.KillClient, list{publisher}, hitsAClient, 2},
		{"kill-consumer", fault.KillClient, list{consumer}, hitsAClient, 2},
		{"freeze-publisher", fault.Freeze, list{publisher}, hitsAClient, 4},
		{"freeze-consumer", fault.Freeze, list{consumer}, hitsAClient, 4},
	}
}

// Kind is the fault's kind, or the zero Kind if its name is not known.
func (f Fault) Kind() Kind {
	for _, kind := range Kinds() {
		if kind.Name == f.Name {
			return kind
		}
	}
	return Kind{}
}

// Harm ranks a fault by how likely it is to destroy something.
func (f Fault) Harm() (harm int) {
	for _, traits := range []trait{erases | unsyncs, boots, boots | splits, downs | splits | unseats, downs | splits | unseats | hitsAClient} {
		if f.Kind().has(traits) {
			harm++
		}
	}
	return harm
}

// CutsLinks says whether the fault can make nodes lose their connections to each other while they run.
func (f Fault) CutsLinks() bool { return f.Kind().has(splits | stalls | resets) }

// targets lists what a kind can be aimed at.
func (k Kind) targets(nodes int) []Target {
	switch roles := Roles()[:nodes]; {
	case !k.Takes(TheNodes):
		return []Target{""}
	case k.has(takesAll):
		return []Target{All}
	case k.has(needsFollower):
		return roles[1:]
	case k.has(mayTakeAll) && nodes > 1:
		return append(roles, All)
	default:
		return roles
	}
}
