package check

// rules say where a queue may send a message that no consumer finishes, and where finished ones are owed.
type rules struct {
	deadLetter, forwardsTo, onward []ref
	expires, byPriority            bool
	maxLength, deliveryLimit       *int
	maxPasses                      int
}

// mayLapse reports whether a TTL or a length limit can take the message off the queue.
func (s *stop) mayLapse() bool { return s.expires || s.expiring || s.maxLength != nil }

// mayDeadLetter cannot count towards a delivery limit: the broker also counts what a dead
// consumer had prefetched and never saw.
func (s *stop) mayDeadLetter() bool {
	return len(s.deadLetter) > 0 && (s.rejected || s.mayLapse() || s.deliveryLimit != nil)
}

// mayBeDropped is mayLapse, except for a queue that was never full. One that dropped a message
// held max_length others, and by the time that it is drained those have come out.
func (s *stop) mayBeDropped() bool {
	if s.expires || s.expiring {
		return true
	}
	return s.maxLength != nil && (s.deliveries >= *s.maxLength || s.hadExpiring || len(s.forwardsTo) > 0)
}

// spread marks every queue that a rule may take the message to from s.
func (m *life) spread(s *stop) {
	m.passOn(s.forwardsTo, s.expiring) // a shovel keeps a message's TTL, and dead-lettering removes it
	m.passOn(s.onward, false)
	if s.mayDeadLetter() {
		m.passOn(s.deadLetter, false)
	}
}

func (m *life) passOn(targets []ref, expiring bool) {
	for _, queue := range targets {
		s := m.stop(queue)
		news := !s.reached || expiring && !s.expiring
		s.reached, s.passedOn, s.expiring = true, true, s.expiring || expiring
		if news {
			m.spread(s)
		}
	}
}

// cameDirectFirst reports whether the earliest delivery at s must be the copy that the publisher
// sent, although a rule leads back to s. That is so in a retry cycle with one consuming client:
// nothing comes round before that client has rejected it.
func (m *life) cameDirectFirst(s *stop) bool {
	if s.named == 0 || s.mayLapse() || s.deliveryLimit != nil || len(s.forwardsTo)+len(s.onward) > 0 {
		return false
	}
	for _, other := range m.stops {
		if other != s && other.named > 0 {
			return false
		}
	}
	reader := m.source(m.deliveries.at(s.delivered[0])).reader
	for _, row := range s.delivered {
		if m.source(m.deliveries.at(row)).reader != reader {
			return false
		}
	}
	return true
}
