package check

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

// ledger is a history in compact form. It is filled first and judged afterwards, which is why
// the interleaving of clients cannot matter. Its tables keep each client's own order.
type ledger struct {
	declared

	messages      index[message]
	attempts      table[attempt]
	deliveries    table[delivery]
	settlements   table[settlement]
	retries       map[retry]ref // every attempt but a message's newest
	causes        map[ref]ref   // by attempt, the message that led to it
	clients       index[struct{}]
	channels      index[channel]
	routes        index[route]
	queues        index[queue]
	subscriptions index[subscription]
	readers       index[struct{}] // one client on one queue, across its subscriptions

	events int
	latest instant
	sums   maphash.Seed
	key    []byte
}

// message heads three chains, each from the newest row to the oldest.
type message struct{ attempts, deliveries, settlements ref }

type attempt struct {
	sum            digest
	try            int64
	at, answeredAt instant
	message, older ref
	channel, route ref
	// confirmedAfter is the newest attempt of all when the broker's confirm came: this one
	// precedes those that its client made later.
	confirmedAfter                       ref
	confirmed, assumed, nacked, returned bool
}

type delivery struct {
	sum            digest
	try            int64
	at             instant
	message, older ref
	subscription   ref
	flagged        bool
	// Set when the message is examined.
	inOrder  bool // order looks at it
	earliest bool // its client had not had that attempt from that queue before
}

// settlement is an ack, a reject or a requeue.
type settlement struct {
	older, subscription ref
	ack, reject         bool
}

type retry struct {
	message ref
	try     int64
}

// channel is one that a publisher opened.
type channel struct{ client ref }

// route is what many attempts have in common.
type route struct {
	queues   []ref
	priority int64
	expires  bool
}

type subscription struct {
	client, queue, reader ref
	// since is the newest delivery of all when its `consume` came, or none.
	since ref
	begun bool
}

// digest stands for a sum. It is 0 for none.
type digest uint64

const noTry = -1

func newLedger() *ledger {
	return &ledger{
		messages: newIndex[message](), clients: newIndex[struct{}](), channels: newIndex[channel](),
		routes: newIndex[route](), queues: newIndex[queue](), subscriptions: newIndex[subscription](),
		readers: newIndex[struct{}](), retries: map[retry]ref{}, causes: map[ref]ref{},
		sums: maphash.MakeSeed(), declared: newDeclared(),
	}
}

func (l *ledger) recordAll(lines []history.Line) error {
	l.events += len(lines)
	var hashes [128]uint32
	for some := range slices.Chunk(lines, len(hashes)) {
		for i := range some {
			hashes[i] = l.messages.hash(some[i].ID)
		}
		l.messages.prefetch(hashes[:len(some)])
		for i := range some {
			if err := l.record(&some[i], hashes[i]); err != nil {
				return &history.LineError{Number: some[i].Number, Cause: err}
			}
		}
	}
	return nil
}

func (l *ledger) record(line *history.Line, idHash uint32) error {
	l.latest = max(l.latest, instantOf(line))
	if line.Harness != nil {
		return l.declare(line)
	}
	if line.Type == history.Consume {
		l.consume(line)
		return nil
	}
	id, _ := l.messages.internHashed(line.ID, idHash)
	switch line.Type {
	case history.Publish:
		return l.publish(line, id)
	case history.Confirm, history.Nack, history.Return:
		return l.answer(line, id)
	case history.Deliver:
		l.deliver(line, id)
	default:
		m := l.messages.at(id)
		m.settlements = l.settlements.add(settlement{
			older: m.settlements, subscription: l.subscription(line),
			ack: line.Type == history.Ack, reject: line.Type == history.Reject,
		})
	}
	return nil
}

func (l *ledger) publish(line *history.Line, id ref) error {
	m, try := l.messages.at(id), tryOf(line, 1)
	if m.attempts != none {
		if l.attempt(id, try) != none {
			return fmt.Errorf("publish repeats an attempt: try %d of message %.80q; give each attempt its own \"try\"", try, line.ID)
		}
		l.retries[retry{id, l.attempts.at(m.attempts).try}] = m.attempts
	}
	m.attempts = l.attempts.add(attempt{
		sum: l.digest(line), try: try, at: instantOf(line),
		message: id, older: m.attempts, channel: l.channel(line), route: l.route(line),
	})
	if line.HasCause {
		l.causes[m.attempts] = l.messages.ref(line.Cause)
	}
	return nil
}

func (l *ledger) answer(line *history.Line, id ref) error {
	try := tryOf(line, 1)
	found := l.attempt(id, try)
	if found == none || string(l.clients.bytes(l.publisher(l.attempts.at(found)))) != line.Client {
		return fmt.Errorf("%s answers an attempt that client %.80q has not made: try %d of message %.80q",
			line.Type, line.Client, try, line.ID)
	}
	a := l.attempts.at(found)
	if !a.confirmed {
		a.answeredAt = instantOf(line)
	}
	switch line.Type {
	case history.Nack:
		a.nacked = true
	case history.Return:
		a.returned = true
	default:
		if !line.Assumed && a.confirmedAfter == none {
			a.confirmedAfter = l.attempts.last
		}
		a.confirmed, a.assumed = true, a.confirmedAfter == none
	}
	return nil
}

func (l *ledger) consume(line *history.Line) {
	s := l.subscriptions.at(l.subscription(line))
	l.queues.at(s.queue).consumes++
	if !s.begun {
		s.since, s.begun = l.deliveries.last, true
	}
}

func (l *ledger) deliver(line *history.Line, id ref) {
	via := l.subscription(line)
	s, m := l.subscriptions.at(via), l.messages.at(id)
	s.begun = true
	l.queues.at(s.queue).deliveries++
	m.deliveries = l.deliveries.add(delivery{
		sum: l.digest(line), try: tryOf(line, noTry), at: instantOf(line),
		message: id, older: m.deliveries, subscription: via, flagged: line.Redelivered,
	})
}

func tryOf(line *history.Line, otherwise int64) int64 {
	if line.HasTry {
		return line.Try
	}
	return otherwise
}

func (l *ledger) digest(line *history.Line) digest {
	if !line.HasSum {
		return 0
	}
	return digest(maphash.String(l.sums, line.Sum) | 1)
}

// attempt finds a try of a message. For noTry that is its only attempt, if it has just one.
func (l *ledger) attempt(id ref, try int64) ref {
	newest := l.messages.at(id).attempts
	if newest == none {
		return none
	}
	a := l.attempts.at(newest)
	if a.try == try || try == noTry && a.older == none {
		return newest
	}
	return l.retries[retry{id, try}]
}

func (l *ledger) publisher(a *attempt) ref { return l.channels.at(a.channel).client }

func (l *ledger) source(d *delivery) *subscription { return l.subscriptions.at(d.subscription) }

func (l *ledger) channel(line *history.Line) ref {
	row, added := l.channels.internEndpoint(&l.key, line.Client, line.Chan, "")
	if added {
		l.channels.at(row).client = l.clients.ref(line.Client)
	}
	return row
}

func (l *ledger) subscription(line *history.Line) ref {
	row, added := l.subscriptions.internEndpoint(&l.key, line.Client, line.Chan, line.Queue)
	if added {
		s := l.subscriptions.at(row)
		s.client, s.queue = l.clients.ref(line.Client), l.queues.ref(line.Queue)
		s.reader, _ = l.readers.internEndpoint(&l.key, line.Client, "", line.Queue)
	}
	return row
}

func (l *ledger) route(line *history.Line) ref {
	l.key = append(binary.AppendVarint(l.key[:0], line.Priority), 0)
	if line.Expires {
		l.key[len(l.key)-1] = 1
	}
	for _, name := range line.Queues {
		l.key = appendName(l.key, name)
	}
	row, added := l.routes.internKey(l.key)
	if added {
		queues := make([]ref, len(line.Queues))
		for i, name := range line.Queues {
			queues[i] = l.queues.ref(name)
			if line.Expires {
				l.queues.at(queues[i]).hadExpiring = true
			}
		}
		slices.Sort(queues)
		*l.routes.at(row) = route{slices.Compact(queues), line.Priority, line.Expires}
	}
	return row
}
