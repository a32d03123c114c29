package check

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/stoat-harness/stoat/harness/history"
)

// File judges the history at path, which may be compressed. See Judge.
func File(path string, explain ...string) (*Result, error) {
	file, err := history.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := Judge(file, explain...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// Judge reads a history and judges it. Bad input is a *history.LineError. The result also
// explains each message whose id is given.
func Judge(r io.Reader, explain ...string) (*Result, error) {
	l := newLedger()
	if err := history.Scan(r, l.recordAll); err != nil {
		return nil, err
	}
	result := &Result{Scenario: l.scenario, Events: l.events, Notes: l.notes, Explained: make([]Explanation, len(explain))}
	t := newTeller(newLife(l))
	for i, id := range explain {
		row := l.messages.find(id)
		if row == none {
			return nil, fmt.Errorf("no message has the id %q", id)
		}
		t.load(row)
		result.Explained[i] = Explanation{ID: id, Life: t.narrate(math.MaxInt32), Violations: map[Name][]string{}}
		t.explained[row] = &result.Explained[i]
	}
	l.messages.slots = nil // no id is looked up again, and the checks can use the memory
	t.runChecks(result)
	l.decide(result)
	return result, nil
}

func (t *teller) runChecks(result *Result) {
	var (
		lost      = loss{undrained: map[ref]bool{}, debts: make([]Debt, t.queues.last+1)}
		phantoms  phantom
		corrupted corruption
		repeated  = duplicates{repeats: map[Cause]*repeats{}}
		ordered   order
		beside    sync.WaitGroup
	)
	beside.Go(func() { ordered.run(t.ledger) })
	beside.Go(func() { result.Faults = t.faultReports() })
	for id := range t.messages.all() {
		t.load(id)
		result.count(t.life)
		lost.examine(t.life)
		phantoms.examine(t.life)
		corrupted.examine(t.life)
		repeated.examine(t.life)
	}
	beside.Wait()
	result.Excused, result.Repeats = lost.excused, repeated.legal()
	result.Queues = map[string]Debt{}
	for _, queue := range t.queues.byName() {
		result.Queues[t.queues.name(queue)] = lost.debts[queue]
	}
	result.Checks = map[Name]*Outcome{
		NoLoss:       lost.outcome(t),
		NoPhantom:    phantoms.outcome(t),
		NoCorruption: corrupted.outcome(t),
		NoDuplicates: repeated.outcome(t),
		Order:        ordered.outcome(t),
		Resync:       t.resync(),
		Liveness:     t.liveness(),
		Routing:      t.routing(),
		NoLoop:       t.loop(),
		Expectations: t.expect(),
	}
	maps.DeleteFunc(result.Checks, func(_ Name, o *Outcome) bool { return o == nil })
}

func (r *Result) count(m *life) {
	confirmed, assumed := false, true
	for _, row := range m.tries {
		if a := m.attempts.at(row); a.confirmed {
			confirmed, assumed = true, assumed && a.assumed
		}
	}
	r.Published += min(len(m.tries), 1)
	r.Delivered += min(len(m.received), 1)
	if confirmed {
		r.Confirmed++
		if assumed {
			r.Assumed++
		}
	}
}

// decide gives the run its verdict.
func (l *ledger) decide(r *Result) {
	// A promise outweighs a waiver: a contradiction must not turn into a pass.
	r.Waived = l.waived
	maps.DeleteFunc(r.Waived, func(name Name, _ string) bool { return l.promised[name] })
	r.Promises = slices.DeleteFunc(Names(), func(name Name) bool {
		_, waived := r.Waived[name]
		return !l.promised[name] && (l.onlyPromised || waived || r.Checks[name] == nil)
	})
	r.Reasons = l.reasons(r)
	switch {
	case !l.ended:
		// Any client's lines may be missing, so no check can be trusted either way.
		for _, o := range r.Checks {
			o.Verdict = Inconclusive
		}
	case slices.ContainsFunc(r.Promises, func(name Name) bool { return r.Checks[name] != nil && r.Checks[name].Verdict == Violated }):
		r.Verdict = Violated
	case len(r.Reasons) == 0:
		r.Verdict = Held
	}
}

func (l *ledger) reasons(r *Result) (reasons []string) {
	if !l.ended {
		reasons = append(reasons, "the history has no end, so events may be missing")
	}
	reasons = append(reasons, l.doubts...)
	switch {
	case r.Checks[NoLoss].Judged > 0:
	case r.Excused > 0:
		reasons = append(reasons, "no queue was owed a message that a TTL or a length limit does not excuse")
	default:
		reasons = append(reasons, "no queue was owed a message")
	}
	for _, f := range r.Faults {
		if !f.Effective {
			reasons = append(reasons, fmt.Sprintf("fault %s (%s %s) had no effect that anyone saw", f.ID, f.Kind, f.Target))
		}
	}
	if len(r.Promises) == 0 {
		reasons = append(reasons, "every check that applies is waived")
	}
	for _, name := range r.Promises {
		if o := r.Checks[name]; o == nil {
			reasons = append(reasons, fmt.Sprintf("%s is promised but does not apply: it needs %s", name, needs(name)))
		} else if o.Verdict == Inconclusive {
			for _, reason := range o.Reasons {
				reasons = append(reasons, fmt.Sprintf("%s: %s", name, reason))
			}
		}
	}
	return reasons
}

// needs says when a check applies, for those that do not always.
func needs(name Name) string {
	return map[Name]string{
		NoCorruption: "a delivery with a sum",
		Resync:       "a heal and a queue with more than one replica",
		Liveness:     "a progress line",
		Routing:      "an answered attempt that a steady line covers",
		NoLoop:       "a queue with max_passes",
		Expectations: "an expect line",
	}[name]
}
