package check

import (
	"cmp"
	"fmt"
	"slices"
)

// duplicates finds the repeats that nothing explains, and gives the others their cause.
type duplicates struct {
	findings
	repeats map[Cause]*repeats
	sorted  []ref
}

type repeats struct {
	Repeats
	newest ref // the message counted last
}

// unexplained is the cause of an illegal repeat.
const unexplained Cause = "nothing explains it"

func (c *duplicates) examine(m *life) {
	looked := false
	for _, s := range m.stops {
		looked = looked || s.reached && len(s.delivered) > 0
		if !s.reached || len(s.delivered) < 2 {
			continue
		}
		found := false
		c.sorted = m.eachRepeat(s, c.sorted, func(row ref, cause Cause) {
			if cause != unexplained {
				c.count(m, cause)
			} else if !found {
				found = true
				c.add(finding{message: m.id, queue: s.row, delivery: row})
			}
		})
	}
	if looked {
		c.judged++
	}
}

// eachRepeat gives a cause for every delivery at s but one. It takes them by try, the unflagged
// first, so the count of each cause does not depend on the interleaving. It returns scratch.
func (m *life) eachRepeat(s *stop, scratch []ref, visit func(delivery ref, cause Cause)) []ref {
	scratch = append(scratch[:0], s.delivered...)
	slices.SortFunc(scratch, func(a, b ref) int {
		x, y := m.deliveries.at(a), m.deliveries.at(b)
		return cmp.Or(compareBools(x.flagged, y.flagged), cmp.Compare(x.try, y.try), cmp.Compare(a, b))
	})
	unflagged := scratch
	if i := slices.IndexFunc(scratch, func(row ref) bool { return m.deliveries.at(row).flagged }); i >= 0 {
		unflagged = scratch[:i]
	}
	copies := 1
	for i := 1; i < len(scratch); i++ {
		d := m.deliveries.at(scratch[i])
		sameTry := d.try != noTry && d.try == m.deliveries.at(scratch[i-1]).try
		if d.flagged {
			// A flagged delivery is a new copy only if it bears a try that has not been seen.
			_, seen := slices.BinarySearchFunc(unflagged, d.try, func(row ref, try int64) int {
				return cmp.Compare(m.deliveries.at(row).try, try)
			})
			sameTry = sameTry || seen || d.try == noTry
		}
		cause := unexplained
		switch {
		case !sameTry && copies < s.named:
			cause, copies = Retried, copies+1
		case d.flagged:
			cause = Redelivered
		case s.mayRepeat:
			cause = Reread
		case s.passedOn: // shovels, dead-lettering and pipeline stages deliver at least once
			cause = PassedOn
		}
		visit(scratch[i], cause)
	}
	return scratch
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (c *duplicates) count(m *life, cause Cause) {
	r := c.repeats[cause]
	if r == nil {
		r = &repeats{Cause: cause}
		c.repeats[cause] = r
	}
	r.Deliveries++
	if r.newest != m.id {
		r.newest = m.id
		r.Messages++
		if len(r.IDs) < maxIDs {
			r.IDs = append(r.IDs, m.messages.name(m.id))
		}
	}
}

func (c *duplicates) legal() (all []Repeats) {
	for _, cause := range []Cause{Retried, Redelivered, Reread, PassedOn} {
		if r := c.repeats[cause]; r != nil {
			all = append(all, r.Repeats)
		}
	}
	return all
}

func (c *duplicates) outcome(t *teller) *Outcome {
	return t.tell(NoDuplicates, &c.findings, func(m *life, f finding) string {
		s, unflagged := m.stop(f.queue), 0
		for _, row := range s.delivered {
			if !m.deliveries.at(row).flagged {
				unflagged++
			}
		}
		if unflagged > s.named {
			return fmt.Sprintf("queue %s delivered it %d times unflagged, and only %d of its attempts named that queue",
				m.queues.name(f.queue), unflagged, s.named)
		}
		return fmt.Sprintf("queue %s delivered try %d twice unflagged", m.queues.name(f.queue), m.deliveries.at(f.delivery).try)
	})
}
