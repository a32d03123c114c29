package fault

import (
	"reflect"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Kinds is the one table of the faults that have a name, for plans and for `stoat fault`.
// Stored plans rest on the names and the values, and a seed's plans on the order too.
func Kinds() []Kind {
	type list = []Argument
	nodes, queue := Argument{Value: TheNodes}, Argument{Value: TheQueue}
	publisher, consumer := Argument{Value: ThePublisher}, Argument{Value: TheConsumer}
	const outage, partition = Downs | Boots | Unseats | Lags, Splits | NeedsPeers | Lags
	policy := Argument{`map[string]any{"max-length": 10_000_000, "overflow": "reject-publish"}`, map[string]any{"max-length": 10_000_000, "overflow": "reject-publish"}, nil}
	latency, jitter := Argument{"50*time.Millisecond", 50 * time.Millisecond, 200 * time.Millisecond}, Argument{"25*time.Millisecond", 25 * time.Millisecond, time.Duration(0)}
	return []Kind{
		{"kill", Kill, list{nodes}, outage | Abrupt | MayTakeAll, 9, "end brokers with SIGKILL"},
		{"stop", Stop, list{nodes}, outage | NeedsWhole | MayTakeAll, 11, "shut brokers down in good order"},
		{"restart", Restart, list{nodes}, outage | NeedsWhole, 11, "stop a broker and start it again"},
		{"wipe", Wipe, list{nodes}, outage | Erases | NeedsWhole, 14, "kill a broker and delete its disk"},
		{"replace", Replace, list{nodes}, outage | Erases | NeedsWhole | NeedsPeers, 16, "take a node out of the cluster; a blank one joins at the heal"},
		{"power-cut", PowerCut, list{nodes}, outage | Abrupt | Unsyncs | NeedsOwnDisks | NeedsWhole | MayTakeAll, 12, ""},
		{"full-disk", FillDisk, list{nodes}, outage | Unsyncs | Blocks | NeedsOwnDisks | NeedsAlone, 16, ""},
		{"pause", Pause, list{nodes}, Downs | Stalls | Unseats | Lags, 6, "freeze a broker with its sockets open"},
		{"drain", Drain, list{nodes}, Downs | Unseats | Lags | NeedsWhole, 4, "put a node into maintenance"},
		{"starve-cpu", StarveCPU, list{nodes, {"0.1", 0.1, 0.05}}, Stalls | NeedsFlow, 4, "leave a broker a twentieth of a core"},
		{"memory-alarm", MemoryAlarm, list{nodes}, Blocks | NeedsFlow, 4, "raise a node's memory alarm"},
		{"disk-alarm", DiskAlarm, list{nodes}, Blocks | NeedsFlow, 4, "raise a node's disk alarm"},

		{"partition", CutOff, list{nodes}, partition | Abrupt | Unseats, 11, "cut a node off from its peers, until they notice"},
		{"partition-one-way", OneWay, list{nodes}, partition | Unseats, 12, "drop what a node sends to its peers"},
		{"partition-bridge", Bridge, list{nodes}, partition | NeedsWhole, 11, "let a node's peers see only it"},
		{"partition-apart", Apart, list{nodes}, partition | NeedsWhole | TakesAll, 13, ""},
		{"partition-flapping", Flap, list{nodes, {"2", 2, nil}}, partition | NeedsWhole, 19, ""},
		{"reset-links", ResetLinks, list{nodes}, Degrades | Resets | NeedsPeers | NeedsFlow, 3, "reset a node's connections to its peers"},
		{"blip", Blip, list{nodes}, Degrades | Resets | NeedsPeers | NeedsFlow, 3, "have a node part from its peers and connect again at once"},
		{"packet-loss", LosePackets, list{nodes, {"5", 5, 10}}, Degrades | NeedsPeers | NeedsFlow, 4, "drop a tenth of a node's packets"},
		{"bandwidth-cap", CapBandwidth, list{nodes, {"300_000", 300_000, nil}}, Degrades | Stalls | NeedsPeers | NeedsAlone, 5, ""},

		{"kill-queue", KillQueue, list{queue}, Unseats | NeedsFlow, 3, "kill the process that leads a queue"},
		{"transfer-leader", TransferLeader, list{queue, nodes}, Unseats | NeedsPeers | NeedsWhole | NeedsFollower, 3, "make a node a queue's leader"},
		{"remove-replica", RemoveReplica, list{queue, nodes}, Lags | NeedsPeers | NeedsWhole | NeedsFollower, 4, "take a queue's replica from a node"},
		{"change-policy", ChangePolicy, list{queue, policy}, NeedsWhole, 2, ""},

		{"reset-clients", ResetClients, nil, NeedsConnection, 2, "reset every client's connection"},
		{"black-hole", BlackHole, nil, NeedsFlow, 7, "let the clients' connections go silent"},
		{"delay-clients", DelayClients, list{latency, jitter}, NeedsConnection, 3, "delay the clients' traffic by 200 ms"},
		{"throttle-clients", ThrottleClients, list{{"60_000", 60_000, nil}}, NeedsFlow, 4, ""},
		{"cut-before-publish", CutLink, list{{"fault.BeforePublish", BeforePublish, nil}}, NeedsFlow, 2, ""},
		{"cut-mid-body", CutLink, list{{"fault.MidBody", MidBody, nil}}, NeedsFlow, 2, ""},
		{"cut-before-confirm", CutLink, list{{"fault.BeforeConfirm", BeforeConfirm, nil}}, NeedsFlow, 2, ""},
		{"cut-before-ack", CutLink, list{{"fault.BeforeAck", BeforeAck, nil}}, NeedsFlow, 2, ""},
		{"kill-publisher", KillClient, list{publisher}, HitsAClient, 2, ""},
		{"kill-consumer", KillClient, list{consumer}, HitsAClient, 2, ""},
		{"freeze-publisher", Freeze, list{publisher}, HitsAClient, 4, ""},
		{"freeze-consumer", Freeze, list{consumer}, HitsAClient, 4, ""},
	}
}

// Kind is a row of that table.
type Kind struct {
	Name string
	// Constructor is called with Arguments. Running a plan and printing it both go by these, so the two cannot differ.
	Constructor any
	Arguments   []Argument
	Traits      Trait
	// Seconds is about what it adds to a plan on 4.2.
	Seconds int
	// About is its line in `stoat fault`, which offers only those that have one.
	About string
}

// Argument is a value with its spelling in Go, or one of the placeholders.
type Argument struct {
	Source string
	Value  any
	// ByHand, if set, is what `stoat fault` passes instead.
	ByHand any
}

// Placeholder is an Argument's Value for something that only a running cluster has.
type Placeholder int

// The placeholders. Each stands for the field of Aim with its name.
const (
	TheNodes Placeholder = iota
	TheQueue
	ThePublisher
	TheConsumer
)

// Aim is what the placeholders stand for.
type Aim struct {
	Nodes               []*cluster.Node
	Queue               Queue
	Publisher, Consumer Client
}

// Trait is what a soak must know of a fault, to draw only plans that a set-up promises to survive.
type Trait uint32

// What a fault does, what it needs to be applied and to show evidence, and what it may be aimed at.
const (
	Downs       Trait = 1 << iota // its node stops serving
	Abrupt                        // without warning
	Boots                         // its node boots again
	Erases                        // its node loses its disk
	Unsyncs                       // its node loses what it had not synced
	Splits                        // it cuts links until the nodes notice
	Stalls                        // its node may miss its peers' ticks
	Resets                        // its node's connections to its peers end, and may come back at once
	Degrades                      // links between nodes get worse
	Blocks                        // no publisher gets on
	Unseats                       // aimed at the leader, it causes an election
	Lags                          // a replica has to catch up afterwards
	HitsAClient                   // one client stops

	NeedsPeers
	NeedsOwnDisks
	NeedsWhole      // no fault on any node, link or queue
	NeedsAlone      // no other fault at all
	NeedsFlow       // messages get confirmed and delivered
	NeedsConnection // some node serves clients
	NeedsFollower

	MayTakeAll // it may be aimed at all nodes, as well as at one
	TakesAll   // it is always aimed at all
)

// Has says whether it has any of the traits.
func (k Kind) Has(traits Trait) bool { return k.Traits&traits != 0 }

// Takes says whether the constructor is given something.
func (k Kind) Takes(wanted Placeholder) bool {
	return slices.ContainsFunc(k.Arguments, func(a Argument) bool { return a.Value == wanted })
}

// At calls the constructor.
func (k Kind) At(aim Aim) Fault {
	var values []reflect.Value
	pass := func(value any) { values = append(values, reflect.ValueOf(value)) }
	for _, argument := range k.Arguments {
		switch argument.Value {
		case TheNodes:
			for _, node := range aim.Nodes {
				pass(node)
			}
		case TheQueue:
			pass(aim.Queue)
		case ThePublisher:
			pass(aim.Publisher)
		case TheConsumer:
			pass(aim.Consumer)
		default:
			pass(argument.Value)
		}
	}
	return reflect.ValueOf(k.Constructor).Call(values)[0].Interface().(Fault)
}
