package check

import "fmt"

// loss follows what is owed from queue to queue, and finds where it went missing.
type loss struct {
	findings
	undrained map[ref]bool
	excused   int
	debts     []Debt // by queue

	// About the message in hand.
	owedBy            ref
	demanded, dropped bool
}

func (c *loss) examine(m *life) {
	c.demanded, c.dropped = false, false
	for _, s := range m.stops {
		if s.owedBy != none {
			c.owedBy = s.owedBy
			c.owe(m, s, 1, 1)
			if c.debts[s.row].Owed++; s.lost {
				c.debts[s.row].Lost++
			}
		}
	}
	if c.demanded {
		c.judged++
	}
	if c.dropped {
		c.excused++
	}
}

// owe settles the debt to s, which is at depth on a path of rules. From lapsingFrom on, each
// step of that path may have been a TTL or a length limit.
func (c *loss) owe(m *life, s *stop, depth, lapsingFrom int) {
	seen := len(s.delivered) > 0
	if s.depth > 0 && (!seen || !s.acked) {
		// The path is a circle. RabbitMQ drops a message that comes round without a reject.
		if s.depth >= lapsingFrom {
			c.dropped = true
		} else {
			c.demand(m, s, false)
		}
	}
	if s.traced {
		return
	}
	var next []ref
	lapsing := false
	switch {
	case seen && s.acked:
		c.demand(m, s, true)
		next = s.onward
	case len(s.forwardsTo) > 0 && !s.rejected && (!s.mayLapse() || m.deliveredFromAny(s.forwardsTo)):
		next = s.forwardsTo
	case s.mayDeadLetter():
		next, lapsing = s.deadLetter, s.mayLapse()
	case seen && s.rejected:
		c.demand(m, s, true)
	case s.mayBeDropped():
		c.dropped = true
	default:
		c.demand(m, s, false)
	}
	if !lapsing {
		lapsingFrom = depth + 1
	}
	s.traced, s.depth = true, depth
	for _, queue := range next {
		onward := m.stop(queue)
		c.owe(m, onward, depth+1, lapsingFrom)
		s.lost = s.lost || onward.lost
	}
	s.depth = 0
}

func (m *life) deliveredFromAny(queues []ref) bool {
	for _, queue := range queues {
		if len(m.stop(queue).delivered) > 0 {
			return true
		}
	}
	return false
}

// demand notes that the message had to be finished at s.
func (c *loss) demand(m *life, s *stop, finished bool) {
	c.demanded = true
	if !s.drained {
		c.undrained[s.row] = true
	} else if !finished {
		s.lost = true
		c.add(finding{message: m.id, queue: s.row, attempt: c.owedBy})
	}
}

func (c *loss) outcome(t *teller) *Outcome {
	var reasons []string
	for _, queue := range t.queues.byName() {
		if c.undrained[queue] {
			reasons = append(reasons, fmt.Sprintf("queue %s is owed a message and was never drained", t.queues.name(queue)))
		}
	}
	return t.tell(NoLoss, &c.findings, describeLoss, reasons...)
}

func describeLoss(m *life, f finding) string {
	s := m.stop(f.queue)
	owed := "confirmed"
	if m.attempts.at(f.attempt).assumed {
		owed = "published without confirms and assumed to have arrived"
	}
	if s.owedBy == none {
		owed += ", then passed on by a rule"
	}
	fate := "never delivered it"
	switch {
	case len(s.delivered) == 0:
	case s.rejected:
		fate = "never had it back after it was rejected"
	case s.deliveryLimit != nil && len(s.deadLetter) == 0:
		fate = fmt.Sprintf("never had it acknowledged; it has a delivery limit of %d and no dead-letter target", *s.deliveryLimit)
	default:
		fate = "never had it acknowledged or rejected"
	}
	return fmt.Sprintf("%s, but queue %s was drained and %s", owed, m.queues.name(f.queue), fate)
}
