// Package plan is the file that says what one round of a soak does: its format, the rules that keep it
// within what its set-up promises, and drawing plans from a seed. It needs no broker.
package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/stoat-harness/stoat/harness/check"
)

// Format is the version of the plan format that this release writes.
const Format = 1

// Plan is a set-up, its clients, and the faults that they meet. docs/soak.md gives each field's meaning.
type Plan struct {
	Format int    `json:"format"`
	Name   string `json:"name,omitzero"`
	// Violates is the check that the plan was seen to violate.
	Violates check.Name `json:"violates,omitzero"`

	Broker     string `json:"broker"`
	Nodes      int    `json:"nodes"`
	Queue      Queue  `json:"queue"`
	ShortTicks bool   `json:"short_ticks,omitzero"`
	OwnDisks   bool   `json:"own_disks,omitzero"`
	Unsafe     Unsafe `json:"unsafe,omitzero"`

	BodyBytes  int      `json:"body_bytes,omitzero"`
	Prefetch   int      `json:"prefetch,omitzero"`
	Publishers []Client `json:"publishers"`
	Consumers  []Client `json:"consumers"`

	Faults []Fault `json:"faults"`
}

// Client is a publisher or a consumer, and the node that it first connects to.
type Client struct {
	Language string `json:"language"`
	Via      string `json:"via,omitzero"`
}

// Fault is a kind of fault, with its aim and its moment.
type Fault struct {
	Name string `json:"fault"`
	On   Target `json:"on,omitzero"`
	When Moment `json:"when,omitzero"`
}

// Queue is a queue's type.
type Queue string

// The queue types.
const (
	Classic  Queue = "classic"
	Mirrored Queue = "mirrored"
	Quorum   Queue = "quorum"
	Stream   Queue = "stream"
)

// Unsafe is a flaw that a set-up has on purpose.
type Unsafe string

// The flaws.
const (
	Transient Unsafe = "transient"
	AutoAck   Unsafe = "auto-ack"
	NoRetry   Unsafe = "no-retry"
	// LoneDisk lets faults destroy the only disk that has the messages.
	LoneDisk Unsafe = "lone-disk"
)

// Flaws lists them all.
func Flaws() []Unsafe { return []Unsafe{Transient, AutoAck, NoRetry, LoneDisk} }

// Target is a node by what it was to the queue when the fault's episode began.
type Target string

// The targets.
const (
	Leader    Target = "leader"
	Follower1 Target = "follower-1"
	Follower2 Target = "follower-2"
	All       Target = "all"
)

// Roles lists the targets that are one node, in the order of Queue.LeaderFirst.
func Roles() []Target { return []Target{Leader, Follower1, Follower2} }

// Moment is when a fault comes.
type Moment string

// The moments. The first two begin an episode: all earlier faults are over, and the cluster has recovered.
const (
	Calm Moment = "calm"
	// Declare is straight after a new queue has confirmed its first messages.
	Declare Moment = "declare"
	// Overlap is while the earlier faults last, once traffic has met them.
	Overlap Moment = "overlap"
	// Election is straight after a fault that cost the queue its leader.
	Election Moment = "election"
	// Resync is straight after the earlier faults are undone, while a replica catches up.
	Resync Moment = "resync"
)

func moments() []Moment { return []Moment{Calm, Declare, Overlap, Election, Resync} }

// Begins says whether a fault at this moment begins an episode.
func (m Moment) Begins() bool { return m == Calm || m == Declare }

func (f Fault) String() string {
	text := strings.TrimSpace(f.Name + " " + string(f.On))
	if f.When == Calm {
		return text
	}
	return fmt.Sprintf("%s (%s)", text, f.When)
}

// String is the plan in a line.
func (p Plan) String() string {
	faults := make([]string, len(p.Faults))
	for index, f := range p.Faults {
		faults[index] = f.String()
	}
	nodes := "one node"
	if p.Nodes > 1 {
		nodes = "three nodes"
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s on %s: %s", p.Unsafe, p.Queue, nodes, strings.Join(faults, ", ")))
}

// Before says whether the plan's broker is older than a series, such as "4.2".
func (p Plan) Before(series string) bool {
	version, err := semver.NewVersion(p.Broker)
	return err == nil && version.LessThan(semver.MustParse(series))
}

// Mnesia says whether nodes keep their metadata in Mnesia, which a partition can split. From 4.2 it is Khepri.
func (p Plan) Mnesia() bool { return p.Before("4.2") && p.Nodes > 1 }

// JSON is the plan's file, with a line for each client and each fault.
func (p Plan) JSON() []byte {
	text, _ := json.MarshalIndent(p, "", "  ") // a Plan holds nothing that can fail to encode
	return append(regexp.MustCompile(`\n {6}|\n {4}(\})`).ReplaceAll(text, []byte(" $1")), '\n')
}

// Keeping is the plan with only the faults at these indexes, in their order. Each keeps its moment
// if the rules allow, and otherwise takes the nearest that they do.
func (p Plan) Keeping(indexes []int) Plan {
	kept, episode := p, Calm
	kept.Faults = nil
	opened := false
	for index, f := range p.Faults {
		if f.When.Begins() {
			episode, opened = f.When, false
		}
		if !slices.Contains(indexes, index) {
			continue
		}
		choices := []Moment{f.When, Overlap, Calm}
		if !opened {
			choices = []Moment{episode, Calm}
		}
		for _, f.When = range choices {
			if kept.with(f).checkFaults() == nil {
				break
			}
		}
		kept, opened = kept.with(f), true
	}
	return kept
}

func (p Plan) with(f Fault) Plan {
	p.Faults = append(slices.Clip(p.Faults), f)
	return p
}
