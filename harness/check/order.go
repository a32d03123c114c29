package check

import (
	"cmp"
	"fmt"
	"slices"
)

// order finds first deliveries that come after a delivery of an attempt that they precede.
//
// One client's attempts are numbered in its own order. So of all that a delivery comes after,
// only two matter: the newest attempt from its publisher's chan, and the newest from its publisher.
type order struct {
	findings
	hadDelivery bool
	sorted      []ref
}

func (c *order) run(l *ledger) {
	m := newLife(l)
	for id := range l.messages.all() {
		m.load(id)
		c.examine(m)
	}
	c.sweep(l)
}

// examine marks the deliveries that order looks at, and each client's earliest of each attempt.
func (c *order) examine(m *life) {
	for _, s := range m.stops {
		if !s.reached || s.unordered || len(s.delivered) == 0 || s.passedOn && !m.cameDirectFirst(s) {
			continue
		}
		c.hadDelivery = true
		copyOf := func(row ref) uint64 {
			d := m.deliveries.at(row)
			return uint64(m.source(d).reader)<<32 | uint64(m.attempt(m.id, d.try))
		}
		c.sorted = append(c.sorted[:0], s.delivered...)
		if len(c.sorted) > 1 {
			slices.SortFunc(c.sorted, func(a, b ref) int { return cmp.Or(cmp.Compare(copyOf(a), copyOf(b)), cmp.Compare(a, b)) })
		}
		for i, row := range c.sorted {
			d := m.deliveries.at(row)
			d.inOrder = m.attempt(m.id, d.try) != none
			d.earliest = i == 0 || copyOf(row) != copyOf(c.sorted[i-1])
		}
	}
}

// sweep goes through each reader's subscriptions in the order of their `consume`.
func (c *order) sweep(l *ledger) {
	via := func(row ref) ref {
		if d := l.deliveries.at(row); d.inOrder {
			return d.subscription
		}
		return none
	}
	bySubscription := groupBy(l.deliveries.last, l.subscriptions.last, via)
	subscriptions := groupBy(l.subscriptions.last, l.readers.last, func(row ref) ref { return l.subscriptions.at(row).reader })
	byReader := groupBy(l.deliveries.last, l.readers.last, func(row ref) ref {
		if s := via(row); s != none && len(subscriptions.of(l.subscriptions.at(s).reader)) > 1 {
			return l.subscriptions.at(s).reader
		}
		return none
	})
	lanes := lanes{ledger: l, prioritised: map[priorityLane]int{}}
	var earlier, here frontier
	for reader := range l.readers.all() {
		earlier.reset()
		had, own := byReader.of(reader), subscriptions.of(reader)
		slices.SortStableFunc(own, func(a, b ref) int { return cmp.Compare(l.subscriptions.at(a).since, l.subscriptions.at(b).since) })
		for _, row := range own {
			s := l.subscriptions.at(row)
			for ; len(had) > 0 && had[0] <= s.since; had = had[1:] {
				earlier.add(lanes.of(had[0], s.queue))
			}
			here.reset()
			for _, delivered := range bySubscription.of(row) {
				a := lanes.of(delivered, s.queue)
				c.judge(l, a, s.queue, &earlier, &here)
				here.add(a)
			}
		}
	}
}

func (c *order) judge(l *ledger, a arrival, queue ref, earlier, here *frontier) {
	d := l.deliveries.at(a.delivery)
	if !d.earliest || d.flagged && l.queues.at(queue).consumes != 1 {
		return
	}
	ofClient := max(earlier.newest(a.client), here.newest(a.client))
	if ofClient == none {
		return
	}
	c.judged++
	crossed := max(earlier.newest(a.channel), here.newest(a.channel))
	if crossed <= a.attempt {
		confirmedAfter := l.attempts.at(a.attempt).confirmedAfter
		if crossed = ofClient; confirmedAfter == none || crossed <= confirmedAfter {
			return
		}
	}
	c.add(finding{message: d.message, queue: queue, attempt: crossed, delivery: a.delivery})
}

// arrival is a delivery of an attempt, with the lanes of that attempt's chan and client.
type arrival struct {
	delivery, attempt ref
	channel, client   int
}

// lanes numbers the publishers and their chans. On a queue that goes by priority, each has one
// lane for each priority.
type lanes struct {
	*ledger
	prioritised map[priorityLane]int
}

type priorityLane struct {
	lane     int
	priority int64
}

func (n lanes) of(row, queue ref) arrival {
	d := n.deliveries.at(row)
	attempt := n.attempt(d.message, d.try)
	a := n.attempts.at(attempt)
	channel, client := int(a.channel), int(n.channels.last+n.publisher(a))
	if n.queues.at(queue).byPriority {
		priority := n.routes.at(a.route).priority
		channel, client = n.at(channel, priority), n.at(client, priority)
	}
	return arrival{row, attempt, channel, client}
}

func (n lanes) at(lane int, priority int64) int {
	key := priorityLane{lane, priority}
	if _, known := n.prioritised[key]; !known {
		n.prioritised[key] = len(n.prioritised)
	}
	return n.prioritised[key]
}

// frontier holds the newest attempt delivered in each lane. Resetting it costs nothing.
type frontier struct {
	lanes []front
	round uint32
}

type front struct {
	attempt ref
	round   uint32
}

func (f *frontier) reset() { f.round++ }

func (f *frontier) newest(lane int) ref {
	if lane < len(f.lanes) && f.lanes[lane].round == f.round {
		return f.lanes[lane].attempt
	}
	return none
}

func (f *frontier) add(a arrival) {
	for len(f.lanes) <= max(a.channel, a.client) {
		f.lanes = append(f.lanes, front{})
	}
	f.lanes[a.channel] = front{max(f.newest(a.channel), a.attempt), f.round}
	f.lanes[a.client] = front{max(f.newest(a.client), a.attempt), f.round}
}

func (c *order) outcome(t *teller) *Outcome {
	var reasons []string
	if c.hadDelivery && c.judged == 0 {
		reasons = append(reasons, "no first delivery came after another from the same publisher, so nothing was judged")
	}
	return t.tell(Order, &c.findings, describeOrder, reasons...)
}

func describeOrder(m *life, f finding) string {
	d := m.deliveries.at(f.delivery)
	late, early := m.attempts.at(m.attempt(f.message, d.try)), m.attempts.at(f.attempt)
	why := "had its confirm before it published"
	if late.channel == early.channel {
		why = "published it, on the same chan, before"
	}
	other := m.messages.name(early.message) + tryText(early.try)
	return fmt.Sprintf("queue %s delivered it%s to %s after %s, although %s %s %s", m.queues.name(f.queue), tryText(late.try),
		m.clients.name(m.source(d).client), other, m.clients.name(m.publisher(late)), why, other)
}
