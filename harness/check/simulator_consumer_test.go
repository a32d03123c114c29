package check_test

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

func (s *simulator) stepConsumer(c *simConsumer, mayFail bool) {
	q := c.queue
	if len(c.subscriptions) == 0 || len(c.subscriptions) == 1 && !q.MayRepeat && mayFail && s.IntN(60) == 0 {
		c.subscriptions = append(c.subscriptions, &simSubscription{name: s.name("chan-")})
		if s.writesConsume {
			c.writeAhead(history.Event{Type: history.Consume, Chan: c.subscriptions[len(c.subscriptions)-1].name, Queue: q.Queue})
		}
	}
	sub := pick(s.Rand, c.subscriptions)
	for len(q.ready) > 0 && len(sub.inbox)+len(sub.held) < 4 && s.IntN(3) > 0 {
		sub.inbox = append(sub.inbox, shift(&q.ready))
	}
	if len(sub.inbox) > 0 && s.IntN(4) > 0 {
		m := shift(&sub.inbox)
		sub.held = append(sub.held, m)
		delivered := history.Event{Type: history.Deliver, Chan: sub.name, Queue: q.Queue, ID: m.id, Redelivered: new(m.flagged), Sum: "sum-" + m.id}
		if s.writesTry {
			delivered.Try = m.try
		}
		c.write(delivered)
	}
	dies := mayFail && !q.MayRepeat && s.IntN(25) == 0
	if len(sub.held) > 0 && s.IntN(3) > 0 {
		s.settle(c, sub, dies && s.IntN(2) == 0)
	}
	if dies {
		s.disconnect(c)
		if s.IntN(2) == 0 {
			c.process = s.kill(c.process)
		}
	}
}

// settle finishes a message. If the frame is lost, the line is written and the broker never hears.
func (s *simulator) settle(c *simConsumer, sub *simSubscription, frameLost bool) {
	q, i := c.queue, s.IntN(len(sub.held))
	m, kind := sub.held[i], history.Ack
	if roll := s.IntN(10); roll == 0 && !q.MayRepeat {
		kind = history.Requeue
	} else if roll < 3 && m.rounds < 3 {
		kind = history.Reject
	}
	if kind == history.Ack {
		s.enqueue(m, q.Onward)
	}
	c.writeAhead(history.Event{Type: kind, Chan: sub.name, Queue: q.Queue, ID: m.id})
	if frameLost {
		return
	}
	sub.held = slices.Delete(sub.held, i, i+1)
	m.rounds++
	switch {
	case kind == history.Requeue:
		s.giveBack(q, m)
	case kind == history.Reject:
		s.enqueue(m, q.DeadLetter)
	case q.MayRepeat && s.IntN(10) == 0:
		sub.inbox = append(sub.inbox, m) // a stream is read again, and never flags
	}
}

func (s *simulator) giveBack(q *simQueue, m copyOf) {
	m.flagged = !q.MayRepeat
	if m.rounds++; q.DeliveryLimit != nil && m.rounds > *q.DeliveryLimit {
		s.enqueue(m, q.DeadLetter)
	} else {
		q.put(m)
	}
}

// disconnect spares a stream's readers: they own their offset, so nothing comes back to the queue.
func (s *simulator) disconnect(c *simConsumer) {
	if c.queue.MayRepeat {
		return
	}
	for _, sub := range c.subscriptions {
		for _, m := range slices.Concat(sub.held, sub.inbox) {
			s.giveBack(c.queue, m)
		}
	}
	c.subscriptions = nil
}
