package check

import "fmt"

// phantom finds deliveries from a queue that the message had no way to reach.
type phantom struct{ findings }

func (c *phantom) examine(m *life) {
	if len(m.received) > 0 {
		c.judged++
	}
	for _, s := range m.stops {
		if !s.reached && len(s.delivered) > 0 {
			c.add(finding{message: m.id, queue: s.row, delivery: s.delivered[0]})
		}
	}
}

func (c *phantom) outcome(t *teller) *Outcome {
	return t.tell(NoPhantom, &c.findings, func(m *life, f finding) string {
		if len(m.tries) == 0 {
			return fmt.Sprintf("delivered from queue %s, but never published", m.queues.name(f.queue))
		}
		var rightful []string
		for _, s := range m.stops {
			if s.reached {
				rightful = append(rightful, m.queues.name(s.row))
			}
		}
		first, more := firstNames(rightful)
		// Quotes and escapes show up names that differ only in spaces or in accents.
		return fmt.Sprintf("delivered from queue %+q, but it could reach only %+q%s", m.queues.name(f.queue), first, more)
	})
}
