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
		why := "which it was not sent to"
		if len(m.tries) == 0 {
			why = "but never published"
		}
		return fmt.Sprintf("delivered from queue %s, %s", m.queues.name(f.queue), why)
	})
}
