package recorder

import (
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/wire"
)

// message is what the recorder remembers of each publish, by its number.
type message struct {
	app      *application
	route    *route
	likeness uint64 // of its destination and body, by which a second try is known
	tries    uint32 // those that stand for dead-lettering, expiry and a race with an unbind
	deadline uint32 // when its own TTL runs out, in milliseconds of the run
	requeues uint16
	state    messageState
}

type messageState uint16

const (
	written messageState = 1 << iota
	transient
	withoutConfirm
	believed // it was confirmed, or the application takes it to have been
	returned
	abandoned // it was nacked, or its channel ended before the answer
	orphaned  // it was abandoned because the application was killed
	delivered // from a queue that is judged
	seen      // in a delivery from any queue
)

func (m *message) is(state messageState) bool { return m.state&state != 0 }

// nextTry numbers an attempt that the recorder adds to the application's own.
func (m *message) nextTry() int {
	m.tries++
	return 1 + int(m.tries)
}

// givenUp leaves out what a kill cut off, unless the application had let go of what led to it.
func (m *message) givenUp() bool {
	return m.is(abandoned) && (!m.is(orphaned) || m.app.relay.acksEarly())
}

// publisher is the publishing half of a channel.
type publisher struct {
	confirming, transactional bool
	sequence                  uint64
	unconfirmed               window[int]
	uncommitted               []int
	committing                [][]int

	stage       stage
	destination []byte // as router.find takes it
	addressSize int    // its part before the headers
	outgoing    content
	pending     history.Event
	number      int
}

// stage is the frame that a message needs next.
type stage int

const (
	wantsMethod stage = iota
	wantsHeader
	wantsBody
)

func (ch *channel) publishMethod(d wire.Decoder) {
	d.Short()
	address := d.Rest()
	d.ShortString()
	d.ShortString()
	ch.destination = append(append(ch.destination[:0], byte(len(ch.vhost))), ch.vhost...)
	ch.destination = append(ch.destination, address[:len(address)-len(d.Rest())]...)
	ch.addressSize, ch.stage = len(ch.destination), wantsHeader
	if ch.confirming {
		ch.sequence++
	}
}

func (ch *channel) publishHeader(out []byte, frame wire.Frame) []byte {
	p, ok := splitProperties(frame.Payload())
	wanted := ch.stage == wantsHeader
	if ch.stage = wantsMethod; !ok || !wanted {
		return append(out, frame...) // the broker will close the connection
	}
	ch.number = len(ch.messages)
	id := ch.idOf(ch.number)
	tagged := p.appendTagged(out, frame.Channel(), id)
	if ch.frameMax > 0 && len(tagged)-len(out) > int(ch.frameMax) {
		ch.doubt("%s published a message whose headers leave no room in a frame for stoat's id, so it was not followed", ch.app.Name)
		return append(out, frame...)
	}
	ch.destination = append(ch.destination, p.fields...)
	persistent, priority, expiration := p.handling()
	m := message{app: ch.app, route: ch.routes.find(ch.destination), deadline: ch.deadlineOf(expiration)}
	if !persistent {
		m.state |= transient
	}
	ch.messages = append(ch.messages, m)
	m.route.largestBody = max(m.route.largestBody, p.bodySize)
	ch.pending = history.Event{Type: history.Publish, Client: ch.app.Name, Chan: ch.id, ID: id, Queues: m.route.ids, Priority: priority}
	ch.stage = wantsBody
	ch.outgoing.begin(p.bodySize)
	ch.publishBody(nil)
	return tagged
}

// publishBody writes the publish with its last frame. The broker can do nothing with it before that.
func (ch *channel) publishBody(part []byte) {
	if ch.stage != wantsBody {
		return
	}
	ch.outgoing.add(part)
	if ch.bodies.add(publishedBody(ch.number), part, ch.outgoing.remaining == 0); ch.outgoing.remaining > 0 {
		return
	}
	ch.stage = wantsMethod
	m, sum := &ch.messages[ch.number], ch.outgoing.digest.Sum64()
	m.state |= written
	m.likeness = sum ^ xxhash.Sum64(ch.destination[:ch.addressSize])
	ch.pending.Sum = strconv.FormatUint(sum, 16)
	ch.write(ch.pending)
	ch.app.Published++
	ch.app.relay.published()
	switch {
	case ch.confirming:
		ch.unconfirmed.put(ch.sequence, ch.number)
	case ch.transactional:
		ch.uncommitted = append(ch.uncommitted, ch.number)
	default:
		m.state |= withoutConfirm
		ch.believe(ch.number, true)
		ch.app.relay.secured()
	}
}

func (ch *channel) believe(number int, assumed bool) {
	try := ch.narrow(number)
	ch.messages[number].state |= believed
	ch.app.Confirmed++
	for _, id := range ch.messages[number].route.ids {
		ch.routes.queues[id].Owed++
	}
	ch.write(history.Event{Type: history.Confirm, Client: ch.app.Name, Chan: ch.id, ID: ch.idOf(number), Try: try, Assumed: assumed})
}

func (ch *channel) answer(method wire.Method, tag uint64, multiple bool) {
	ch.unconfirmed.take(tag, multiple, func(_ uint64, number int) {
		if method == wire.BasicAck {
			ch.believe(number, false)
			ch.app.relay.secured()
			return
		}
		ch.write(history.Event{Type: history.Nack, Client: ch.app.Name, Chan: ch.id, ID: ch.idOf(number)})
		ch.messages[number].state |= abandoned
	})
}

func (ch *channel) commit() {
	for range ch.uncommitted {
		ch.app.relay.secured() // its acknowledgements stand or fall with these
	}
	ch.committing, ch.uncommitted = append(ch.committing, ch.uncommitted), nil
	ch.commitSettlements()
	ch.ask(request{answer: wire.TxCommitOk, done: func(wire.Decoder) {
		for _, number := range ch.committing[0] {
			ch.believe(number, true)
		}
		ch.committing = ch.committing[1:]
	}}, false)
}

func (ch *channel) rollBack() {
	ch.uncommitted = nil
	ch.rollBackSettlements()
}

func (ch *channel) endPublishing() {
	fate := abandoned
	if ch.life != ch.app.lives {
		fate |= orphaned
	}
	ch.unconfirmed.take(0, true, func(_ uint64, number int) { ch.messages[number].state |= fate })
	for _, numbers := range ch.committing {
		for _, number := range numbers {
			ch.messages[number].state |= fate
		}
	}
}
