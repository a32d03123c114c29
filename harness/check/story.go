package check

import (
	"cmp"
	"math"
	"slices"
)

// finding is one message's violation on one queue. It holds the attempt or delivery that shows it.
type finding struct{ message, queue, attempt, delivery ref }

type findings struct {
	table[finding]
	judged int
}

// teller turns findings into outcomes.
type teller struct {
	*life
	explained map[ref]*Explanation
	rank      []uint32       // of each client, by name
	origins   map[ref]placed // of the messages that have many attempts
}

func newTeller(m *life) *teller {
	t := &teller{life: m, explained: map[ref]*Explanation{}, origins: map[ref]placed{}, rank: make([]uint32, m.clients.last+1)}
	for i, client := range m.clients.byName() {
		t.rank[client] = uint32(i)
	}
	return t
}

// placed is a finding in an order that no interleaving changes: by publisher, then as published.
type placed struct {
	rank            uint32
	origin, finding ref
}

func (t *teller) tell(name Name, found *findings, describe func(*life, finding) string, reasons ...string) *Outcome {
	o := &Outcome{Judged: found.judged, Reasons: reasons}
	var folds []*fold
	previous := finding{}
	for _, p := range t.sort(found) {
		f := *found.at(p.finding)
		if f.message == previous.message && f.queue == previous.queue {
			continue
		}
		if f.message != previous.message {
			if o.Count++; len(o.IDs) < maxIDs {
				o.IDs = append(o.IDs, t.messages.name(f.message))
			}
		}
		previous = f
		if e := t.explained[f.message]; e != nil {
			t.explain(e, name, f, describe)
		}
		switch {
		case slices.ContainsFunc(folds, func(d *fold) bool { return d.extend(t.ledger, f, p.origin) }):
		case len(folds) < maxStories:
			folds = append(folds, &fold{first: f, last: f, origin: p.origin, count: 1})
		default:
			o.Untold++
		}
	}
	for _, d := range folds {
		t.load(d.first.message)
		o.Stories = append(o.Stories, Story{
			First: t.messages.name(d.first.message), Last: t.messages.name(d.last.message), Count: d.count,
			What: describe(t.life, d.first), Life: t.narrate(maxStorySteps),
			Fault: t.faultAround(t.when(d.first), t.when(d.last), name == NoLoss),
		})
	}
	return o.conclude()
}

func (t *teller) explain(e *Explanation, name Name, f finding, describe func(*life, finding) string) {
	switch told := len(e.Violations[name]); {
	case told < maxStories:
		t.load(f.message)
		e.Violations[name] = append(e.Violations[name], describe(t.life, f))
		e.Fault = t.faultAround(t.when(f), t.when(f), name == NoLoss)
	case told == maxStories:
		e.Violations[name] = append(e.Violations[name], "and on more queues")
	}
}

func (t *teller) sort(found *findings) []placed {
	all := make([]placed, 0, found.last)
	for row, f := range found.all() {
		p := t.place(f.message)
		p.finding = row
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b placed) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		if a.origin != b.origin {
			return cmp.Compare(a.origin, b.origin)
		}
		x, y := found.at(a.finding), found.at(b.finding)
		return cmp.Or(t.messages.compare(x.message, y.message), t.queues.compare(x.queue, y.queue), cmp.Compare(a.finding, b.finding))
	})
	return all
}

// place finds a message's origin, which is its earliest attempt by the first of its publishers.
func (t *teller) place(id ref) placed {
	const manyAttempts = 16
	p, known := t.origins[id]
	if known {
		return p
	}
	p.rank = math.MaxUint32
	attempts := 0
	for row := t.messages.at(id).attempts; row != none; row = t.attempts.at(row).older {
		attempts++
		if rank := t.rank[t.publisher(t.attempts.at(row))]; rank <= p.rank {
			p.rank, p.origin = rank, row
		}
	}
	if attempts >= manyAttempts {
		t.origins[id] = p
	}
	return p
}

func (t *teller) when(f finding) instant {
	if f.delivery != none {
		return t.deliveries.at(f.delivery).at
	}
	a := t.attempts.at(f.attempt)
	if a.confirmed || a.returned {
		return a.answeredAt
	}
	return a.at
}

// fold is a run of neighbours with the same violation. Two messages are neighbours if their
// publisher sent no new message to the same queues between them.
type fold struct {
	first, last finding
	origin      ref // of the last; none once the run is broken
	count       int
}

func (d *fold) extend(l *ledger, f finding, origin ref) bool {
	if d.origin == none || origin == none || f.queue != d.last.queue {
		return false
	}
	last := l.attempts.at(d.origin)
	alike := func(a *attempt) bool { return a.route == last.route && l.publisher(a) == l.publisher(last) }
	if !alike(l.attempts.at(origin)) {
		return false
	}
	for row := d.origin + 1; row < origin; row++ {
		if a := l.attempts.at(row); a.older == none && alike(a) {
			d.origin = none
			return false
		}
	}
	d.last, d.origin, d.count = f, origin, d.count+1
	return true
}
