package check

import (
	"fmt"
	"slices"
)

// corruption finds deliveries whose sum the message was never published with.
type corruption struct {
	findings
	applies bool
	sums    []digest
}

func (c *corruption) examine(m *life) {
	c.sums = c.sums[:0]
	for _, row := range m.tries {
		if sum := m.attempts.at(row).sum; sum != 0 {
			c.sums = append(c.sums, sum)
		}
	}
	slices.Sort(c.sums)
	compared := false
	for _, s := range m.stops {
		if !s.reached {
			continue
		}
		for _, row := range s.delivered {
			sum := m.deliveries.at(row).sum
			c.applies = c.applies || sum != 0
			if sum == 0 || len(c.sums) == 0 {
				continue
			}
			compared = true
			if _, matches := slices.BinarySearch(c.sums, sum); !matches {
				c.add(finding{message: m.id, queue: s.row, delivery: row})
				break
			}
		}
	}
	if compared {
		c.judged++
	}
}

func (c *corruption) outcome(t *teller) *Outcome {
	if !c.applies {
		return nil
	}
	return t.tell(NoCorruption, &c.findings, func(m *life, f finding) string {
		d := m.deliveries.at(f.delivery)
		return fmt.Sprintf("queue %s delivered it to %s with a sum that it was never published with",
			m.queues.name(f.queue), m.clients.name(m.source(d).client))
	})
}
