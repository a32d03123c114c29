package check

import "slices"

// life is all that happened to one message. One value is reused for each message in turn.
type life struct {
	*ledger
	id       ref
	tries    []ref   // its attempts, oldest first
	received []ref   // its deliveries, oldest first
	stops    []*stop // the queues that it has anything to do with
	byQueue  []stop
}

// stop is one message on one queue.
type stop struct {
	*queue
	row     ref
	message ref

	named     int  // how many attempts named the queue
	owedBy    ref  // an attempt that is owed to it
	expiring  bool // the message has a TTL of its own here
	reached   bool // it was named, or a rule leads here
	passedOn  bool // a rule leads here
	delivered []ref
	acked     bool
	rejected  bool

	traced bool // loss has been here
	lost   bool // it went missing here, or further on
	depth  int  // its place on the path that loss is following, or 0
}

func newLife(l *ledger) *life { return &life{ledger: l, byQueue: make([]stop, l.queues.last+1)} }

func (m *life) load(id ref) {
	for _, s := range m.stops {
		s.message = none
	}
	m.id, m.tries, m.received, m.stops = id, m.tries[:0], m.received[:0], m.stops[:0]
	heads := m.messages.at(id)
	for row := heads.attempts; row != none; row = m.attempts.at(row).older {
		m.tries = append(m.tries, row)
		a := m.attempts.at(row)
		route := m.routes.at(a.route)
		for _, queue := range route.queues {
			s := m.stop(queue)
			s.named, s.reached, s.expiring = s.named+1, true, s.expiring || route.expires
			if a.confirmed && !a.returned {
				s.owedBy = row
			}
		}
	}
	for row := heads.deliveries; row != none; row = m.deliveries.at(row).older {
		m.received = append(m.received, row)
	}
	slices.Reverse(m.tries)
	slices.Reverse(m.received)
	for _, row := range m.received {
		s := m.stop(m.source(m.deliveries.at(row)).queue)
		s.delivered = append(s.delivered, row)
	}
	for row := heads.settlements; row != none; row = m.settlements.at(row).older {
		settled := m.settlements.at(row)
		s := m.stop(m.subscriptions.at(settled.subscription).queue)
		s.acked, s.rejected = s.acked || settled.ack, s.rejected || settled.reject
	}
	for _, s := range m.stops {
		if s.named > 0 {
			m.spread(s)
		}
	}
}

func (m *life) stop(queue ref) *stop {
	s := &m.byQueue[queue]
	if s.message != m.id {
		*s = stop{queue: m.queues.at(queue), row: queue, message: m.id, delivered: s.delivered[:0]}
		m.stops = append(m.stops, s)
	}
	return s
}
