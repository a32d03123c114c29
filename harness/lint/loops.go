package lint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stoat-harness/stoat/harness/topology"
)

type loopKind int

const (
	amongExchanges loopKind = iota
	byShovel
	byExpiry
	byRejection
)

// loop gathers the cycles of one kind through one anchor, as when many queues share a retry queue.
type loop struct {
	kind   loopKind
	anchor name
}

func (r *review) checkLoops() error {
	f := newFlow(r)
	cycles, err := f.cycles()
	members := map[loop]map[string]bool{}
	for _, cycle := range cycles {
		found, through := f.classify(cycle)
		if members[found] == nil {
			members[found] = map[string]bool{}
		}
		for _, member := range through {
			members[found][member.name] = true
		}
	}
	for _, found := range slices.SortedFunc(maps.Keys(members), func(a, b loop) int { return cmp.Or(cmp.Compare(a.kind, b.kind), byName(a.anchor, b.anchor)) }) {
		r.reportLoop(found, list(slices.Sorted(maps.Keys(members[found]))))
	}
	return err
}

func byName(a, b name) int { return cmp.Or(cmp.Compare(a.vhost, b.vhost), cmp.Compare(a.name, b.name)) }

func (f *flow) classify(cycle []stop) (_ loop, through []name) {
	var exchanges, queues, shovelled, expiring []name
	for _, s := range cycle {
		if s.kind == topology.ToExchange {
			exchanges = append(exchanges, s.at)
			continue
		}
		queues = append(queues, s.at)
		if len(f.shovels[s.at]) > 0 {
			shovelled = append(shovelled, s.at)
		} else if f.settings[s.at].MessageTTL != nil {
			expiring = append(expiring, s.at)
		}
	}
	switch {
	case len(queues) == 0:
		return loop{amongExchanges, slices.MinFunc(exchanges, byName)}, exchanges
	case len(shovelled) > 0:
		return loop{byShovel, slices.MinFunc(shovelled, byName)}, queues
	case len(expiring) == len(queues):
		return loop{byExpiry, slices.MinFunc(queues, byName)}, queues
	case len(expiring) > 0:
		return loop{byRejection, slices.MinFunc(expiring, byName)}, queues
	default:
		return loop{byRejection, slices.MinFunc(queues, byName)}, queues
	}
}

func (r *review) reportLoop(found loop, through string) {
	queue, _ := r.model.Queue(found.anchor.vhost, found.anchor.name)
	switch found.kind {
	case amongExchanges:
		exchange, _ := r.model.Exchange(found.anchor.vhost, found.anchor.name)
		r.add(r.placeOf(exchange), Finding{Rule: RoutingLoop, Fix: "remove one of the bindings or alternate exchanges"},
			"exchanges %s route to each other in a circle: the broker stops after one round, but each one's queues get the others' messages", through)
	case byShovel:
		r.add(queue.Place, Finding{Rule: RoutingLoop, Control: controlLoop, Fix: "give the shovel a destination that does not lead back"},
			"a shovel takes messages from queue %v and they come back to it without end, through %s", found.anchor, through)
	case byExpiry:
		r.add(queue.Place, Finding{Rule: RoutingLoop, Fix: "dead-letter to a queue outside the circle"},
			"messages expire from queue %v and come back to it, through %s: the broker drops a message that comes round with no rejection", found.anchor, through)
	case byRejection:
		r.add(queue.Place, Finding{Rule: RetryLoop, Control: controlLoop, Fix: "have consumers count x-death and park the message, then ignore this rule"},
			"dead letters of queue %v come back to it, through %s: a message that is always rejected goes round for ever", found.anchor, through)
	}
}

// placeOf points to a binding for a built-in exchange, which the file does not declare.
func (r *review) placeOf(e topology.Exchange) topology.Place {
	if e.Line == 0 {
		if i := slices.IndexFunc(r.Bindings, func(b topology.Binding) bool { return b.Vhost == e.Vhost && b.Source == e.Name }); i >= 0 {
			return r.Bindings[i].Place
		}
	}
	return e.Place
}
