package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/fault"
)

// mostAtOnce bounds the faults that last at one time.
const mostAtOnce = 4

// aimed is a fault with its kind.
type aimed struct {
	Fault
	kind fault.Kind
}

func (a aimed) has(traits fault.Trait) bool         { return a.kind.Has(traits) }
func (a aimed) takes(wanted fault.Placeholder) bool { return a.kind.Takes(wanted) }

// scene is what a plan's faults so far have done.
type scene struct {
	*Plan
	// active faults last now, and undone ones were healed earlier in this episode.
	active, undone []aimed
	booted, cut    bool
}

func (p Plan) checkFaults() error {
	s := scene{Plan: &p}
	for index, f := range p.Faults {
		if err := s.admit(aimed{f, f.Kind()}); err != nil {
			return fmt.Errorf("fault %d, %s: %w", index+1, f, err)
		}
	}
	return nil
}

// admit adds a fault, unless it would go beyond the set-up's promise, or might show no evidence.
func (s *scene) admit(a aimed) error {
	if err := s.checkPromise(a); err != nil {
		return err
	}
	if err := s.checkMoment(a); err != nil {
		return err
	}
	switch a.When {
	case Calm, Declare:
		s.active, s.undone = nil, nil
	case Resync:
		s.active, s.undone = nil, s.active
	}
	if err := s.checkNeeds(a); err != nil {
		return err
	}
	for _, other := range s.active {
		if err := s.checkBeside(a, other); err != nil {
			return fmt.Errorf("it cannot overlap %s: %w", other.Name, err)
		}
	}
	s.active, s.booted, s.cut = append(slices.Clip(s.active), a), s.booted || a.has(fault.Boots), s.cut || a.CutsLinks()
	return nil
}

func (s *scene) checkMoment(a aimed) error {
	switch {
	case a.When == Declare && !a.has(fault.Abrupt):
		return errors.New("it takes too long to meet a new queue")
	case a.When.Begins():
		return nil
	case len(s.active) == 0:
		return errors.New("no fault comes before it")
	case a.When != Resync && len(s.active) == mostAtOnce:
		return fmt.Errorf("at most %d faults last at once", mostAtOnce)
	case a.When == Election && (s.Nodes == 1 || !s.active[len(s.active)-1].causesElection()):
		return errors.New("the fault before it causes no election")
	case a.When == Resync && (s.Nodes == 1 || !some(s.active, fault.Lags)):
		return errors.New("no fault before it leaves a replica behind")
	case a.When == Resync && len(s.undone) > 0:
		return errors.New("an episode has one resync")
	case a.When == Resync && a.has(fault.Erases|fault.Unsyncs) && some(s.active, fault.Erases|fault.Unsyncs):
		return errors.New("a majority of the disks would be without the messages")
	case a.When == Resync && s.Queue != Quorum && a.has(fault.Erases):
		return errors.New("only a quorum queue promises to survive the loss of a disk while a replica is behind")
	case a.When == Resync && s.Queue == Mirrored && a.onBroker() && (a.On == All || slices.ContainsFunc(s.active, aimed.hitsSeveral)):
		return errors.New("a mirror that has not caught up could be promoted")
	}
	return nil
}

func (a aimed) causesElection() bool {
	return a.has(fault.Unseats) && (a.On == Leader || a.takes(fault.TheQueue))
}

func (a aimed) hitsSeveral() bool {
	return a.On == All || a.Name == "partition-bridge" || a.Name == "partition-flapping"
}

func (s *scene) checkNeeds(a aimed) error {
	switch {
	case a.has(fault.NeedsAlone) && len(s.active) > 0:
		return errors.New("it shows only under full traffic, so no other fault may last")
	case a.has(fault.NeedsWhole) && slices.ContainsFunc(s.active, aimed.onBroker):
		return errors.New("it needs a whole cluster, so only faults on clients may last")
	case a.has(fault.NeedsFollower) && len(s.undone) > 0:
		return errors.New("the follower may have become the leader")
	case a.has(fault.NeedsFlow) && !s.flows():
		return errors.New("it shows only while messages flow, and the faults before it may stop them")
	case a.has(fault.NeedsConnection) && !s.serves():
		return errors.New("it needs a connection, and the faults before it may leave none")
	case a.Name == "cut-before-ack" && s.cut && s.Nodes > 1 && s.Queue != Mirrored:
		return errors.New("a cut between nodes before it may have stranded the consumer, which then acknowledges nothing")
	case a.has(fault.Unsyncs) && s.booted:
		return errors.New("a boot before it leaves files unsynced that a node needs to start")
	}
	return nil
}

// away counts the nodes that the faults keep from serving.
func (s *scene) away() (nodes int) {
	for _, a := range s.active {
		switch {
		case a.hitsSeveral():
			return s.Nodes
		case a.has(fault.Downs | fault.Splits):
			nodes++
		}
	}
	return nodes
}

func (s *scene) serves() bool { return s.away() <= s.Nodes/2 }

func (s *scene) flows() bool {
	return s.serves() && !slices.ContainsFunc(s.active, func(a aimed) bool {
		return a.has(fault.Blocks|fault.Splits) || a.has(fault.Downs) && (a.has(fault.Stalls) || s.Queue == Stream) || a.Name == "remove-replica"
	})
}

// checkBeside refuses two faults that cannot both be applied, show evidence and be healed at once.
func (s *scene) checkBeside(a, other aimed) error {
	takesOut := func(a aimed) bool {
		return a.has(fault.Downs|fault.Splits) || s.Queue == Mirrored && a.has(fault.Unseats)
	}
	cutThenKilled := other.has(fault.Splits|fault.Degrades) && !other.has(fault.Resets) && a.Name == "kill"
	switch {
	case a.Name == other.Name && a.Name != "kill":
		return errors.New("the second would add nothing")
	case a.takes(fault.ThePublisher) && other.takes(fault.ThePublisher), a.takes(fault.TheConsumer) && other.takes(fault.TheConsumer):
		return errors.New("both aim at one client")
	case a.Name == "black-hole" && other.has(fault.HitsAClient), a.Name == "cut-before-ack" && other.takes(fault.TheConsumer):
		return errors.New("a client that has stopped cannot show it")
	case !a.onBroker() || !other.onBroker():
		return nil
	case other.has(fault.Erases | fault.Unsyncs):
		return errors.New("a node gets its replicas back only from a whole cluster")
	case other.Name == "change-policy" && takesOut(a), other.Name == "remove-replica" && takesOut(a) && s.Mnesia():
		return errors.New("undoing that needs the nodes that this takes away")
	case other.Name == "drain" && takesOut(a) && s.away() > 1:
		return errors.New("a node leaves maintenance only with a majority")
	case a.has(fault.Splits|fault.Degrades) && other.has(fault.Splits|fault.Degrades):
		return errors.New("the first drops the packets that would show the second")
	case a.On != "" && (a.On == other.On || a.On == All || other.On == All) && !cutThenKilled:
		return errors.New("both aim at one node")
	case s.Mnesia() && takesOut(a) && takesOut(other):
		return errors.New("under Mnesia only one node may be away at a time")
	case a.has(fault.Splits|fault.Degrades) && s.away() > 1:
		return errors.New("no link is left to cut")
	}
	return nil
}

func some(faults []aimed, traits fault.Trait) bool {
	return slices.ContainsFunc(faults, func(a aimed) bool { return a.has(traits) })
}
