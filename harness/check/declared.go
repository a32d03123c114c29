package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

// declared is what the harness's own lines say about the run.
type declared struct {
	scenario      string
	onlyPromised  bool // `run` names the checks that decide
	promised      map[Name]bool
	waived        map[Name]string
	faults        index[fault]
	expectations  []*history.Event
	progress      []progress
	doubts, notes []string
	steady        steady
	healed, ended bool
}

func newDeclared() declared {
	return declared{
		promised: map[Name]bool{}, waived: map[Name]string{}, faults: newIndex[fault](),
		steady: steady{clients: map[ref]bool{}, messages: map[ref]bool{}},
	}
}

type queue struct {
	rules
	replicas             int
	unordered, mayRepeat bool
	synced               map[string]replica // by node

	consumes, deliveries int
	hadExpiring          bool // it was sent a message with a TTL of its own
	drained              bool
}

func (l *ledger) declare(line *history.Line) error {
	event := line.Harness
	switch event.Type {
	case history.Run:
		l.scenario, l.onlyPromised = event.Scenario, event.Promises != nil
		if l.onlyPromised && len(event.Promises) == 0 {
			return errors.New("run promises nothing; leave \"promises\" out to promise every check that applies")
		}
		return l.promise(event.Promises...)
	case history.Promise:
		return l.promise(event.Check)
	case history.Waive:
		l.waived[Name(event.Check)] = event.Reason
		return knownCheck(event.Check)
	case history.Queue:
		l.declareQueue(event)
		if line.Ignored != nil {
			l.notes = append(l.notes, fmt.Sprintf("line %d: a field of queue %s is ignored, because %v to be a rule", line.Number, event.Queue, line.Ignored))
		}
	case history.Replica:
		l.queueNamed(event.Queue).observe(event)
	case history.Drained:
		l.queueNamed(event.Queue).drained = true
	case history.Fault, history.Effect, history.Heal:
		l.faults.at(l.faults.ref(event.Fault)).observe(line)
		l.healed = l.healed || event.Type == history.Heal
	case history.Steady:
		l.declareSteady(event)
	case history.Expect:
		l.expectations = append(l.expectations, event)
	case history.Progress:
		l.progress = append(l.progress, progress{event, instantOf(line)})
	case history.Doubt:
		l.doubts = append(l.doubts, event.Reason)
	case history.Note:
		l.notes = append(l.notes, event.Text)
	case history.End:
		l.ended = true
	}
	return nil
}

func (d *declared) promise(names ...string) error {
	for _, name := range names {
		if err := knownCheck(name); err != nil {
			return err
		}
		d.promised[Name(name)] = true
	}
	return nil
}

func knownCheck(name string) error {
	if !slices.Contains(Names(), Name(name)) {
		return fmt.Errorf("unknown check %.80q; the checks are %v", name, Names())
	}
	return nil
}

func (l *ledger) queueNamed(name string) *queue { return l.queues.at(l.queues.ref(name)) }

// declareQueue adds to what earlier lines said, so that a rule can be declared after its queue.
func (l *ledger) declareQueue(event *history.Event) {
	q := l.queueNamed(event.Queue)
	q.replicas = cmp.Or(event.Replicas, q.replicas)
	if event.Ordered != nil {
		q.unordered = !*event.Ordered
	}
	q.mayRepeat = q.mayRepeat || event.MayRepeat
	q.expires = q.expires || event.Expires
	q.byPriority = q.byPriority || event.ByPriority
	q.maxLength = cmp.Or(event.MaxLength, q.maxLength)
	q.deliveryLimit = cmp.Or(event.DeliveryLimit, q.deliveryLimit)
	q.maxPasses = cmp.Or(event.MaxPasses, q.maxPasses)
	l.setTargets(&q.deadLetter, event.DeadLetter)
	l.setTargets(&q.forwardsTo, event.ForwardsTo)
	l.setTargets(&q.onward, event.Onward)
}

func (l *ledger) setTargets(targets *[]ref, names []string) {
	if names == nil {
		return
	}
	*targets = nil
	for _, name := range names {
		*targets = append(*targets, l.queues.ref(name))
	}
}
