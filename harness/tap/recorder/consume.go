package recorder

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/wire"
)

// The flags of basic.consume and basic.nack.
const (
	consumeNoAck  = 1 << 1
	consumeNoWait = 1 << 3
	nackMultiple  = 1 << 0
	nackRequeue   = 1 << 1
)

// consumer is the consuming half of a channel.
type consumer struct {
	subscriptions map[string]*subscription // by consumer tag
	getting       map[*queue]string        // the chan of each queue that is read with basic.get
	unsettled     window[delivery]
	undecided     []settlement // in a transaction

	arriving arrival
	incoming content
}

type subscription struct {
	id      string
	queue   *queue
	autoAck bool
	ended   bool
}

type delivery struct {
	*subscription
	number   int
	recorded bool
	relayed  bool // it came from another application
}

type settlement struct {
	delivery
	tag uint64
	how history.Type
}

// arrival is a delivery or return whose frames are still coming.
type arrival struct {
	delivery
	tag                               uint64
	returned, redelivered, deadLetter bool
	tagged, inBody                    bool
	body                              uint32 // its label among the kept bodies, if it did not come in through the recorder
}

func (ch *channel) subscribe(q *queue) string {
	id := ch.newChan()
	if q.Read = true; !q.Temporary {
		ch.write(history.Event{Type: history.Consume, Client: ch.app.Name, Chan: id, Queue: q.ID})
	}
	return id
}

func (ch *channel) consume(d wire.Decoder) {
	d.Short()
	q, tag, flags := ch.namedQueue(string(d.ShortString())), string(d.ShortString()), d.Octet()
	s := &subscription{id: ch.subscribe(q), queue: q, autoAck: flags&consumeNoAck != 0}
	ch.ask(request{answer: wire.BasicConsumeOk, subject: fmt.Sprintf("subscribing to %q", q.ID), done: func(answer wire.Decoder) {
		if ch.subscriptions == nil {
			ch.subscriptions = map[string]*subscription{}
		}
		ch.subscriptions[cmp.Or(tag, string(answer.ShortString()))] = s
		q.Consumers++
		ch.app.subscribed(s)
	}}, flags&consumeNoWait != 0)
}

func (ch *channel) get(d wire.Decoder) {
	d.Short()
	q := ch.namedQueue(string(d.ShortString()))
	if ch.getting == nil {
		ch.getting = map[*queue]string{}
	}
	if ch.getting[q] == "" {
		ch.getting[q] = ch.subscribe(q)
	}
	s := &subscription{id: ch.getting[q], queue: q, autoAck: d.Octet()&1 != 0}
	ch.ask(request{answer: wire.BasicGetOk, done: func(answer wire.Decoder) { ch.expectDelivery(s, answer) }}, false)
}

// cancel keeps the subscription under its tag, since deliveries that are on their way still arrive.
func (ch *channel) cancel(tag string, wanted bool) {
	s := ch.subscriptions[tag]
	if s == nil || s.ended {
		return
	}
	s.ended = true
	ch.app.unsubscribed(s, wanted)
	if s.queue.Consumers--; s.queue.Consumers == 0 && s.queue.autoDelete {
		ch.routes.model.DeleteQueue(s.queue.Vhost, s.queue.Name)
	}
}

func (ch *channel) endConsuming() {
	for tag := range ch.subscriptions {
		ch.cancel(tag, ch.closing || ch.leaving)
	}
	if len(ch.subscriptions)+len(ch.getting) > 0 {
		ch.app.relay.interrupt()
	}
}

func (ch *channel) expectDelivery(s *subscription, d wire.Decoder) {
	ch.arriving = arrival{subscription: s, tag: d.LongLong(), redelivered: d.Octet()&1 != 0}
}

// untag also serves a channel that has just ended, so that no id ever reaches an application.
func (c *connection) untag(out []byte, ch *channel, frame wire.Frame) []byte {
	p, ok := splitProperties(frame.Payload())
	if !ok {
		return append(out, frame...)
	}
	out, id := p.appendUntagged(out, frame.Channel())
	if ch != nil {
		a := &ch.arriving
		a.number, a.tagged = c.numberOf(id)
		_, end := p.find("x-death")
		if a.deadLetter, a.inBody = end > 0, true; !a.tagged {
			a.body = c.bodies.foreignBody()
		}
		ch.incoming.begin(p.bodySize)
		ch.arrivalBody(nil)
	}
	return out
}

func (ch *channel) arrivalBody(part []byte) {
	a := &ch.arriving
	if !a.inBody {
		return
	}
	ch.incoming.add(part)
	complete := ch.incoming.remaining == 0
	if !a.returned && !a.tagged {
		ch.bodies.add(a.body, part, complete)
	}
	if !complete {
		return
	}
	switch {
	case a.subscription != nil:
		ch.deliver(a)
	case a.returned && a.tagged && ch.messages[a.number].app == ch.app:
		ch.messages[a.number].state |= returned
		ch.write(history.Event{Type: history.Return, Client: ch.app.Name, Chan: ch.id, ID: ch.idOf(a.number)})
	}
	*a = arrival{}
}

func (ch *channel) deliver(a *arrival) {
	if ch.app.Delivered++; !a.tagged {
		ch.app.Foreign++
	} else {
		m := &ch.messages[a.number]
		m.state |= seen
		a.recorded = !a.queue.Temporary && ch.account(a, m)
	}
	if a.recorded {
		m := &ch.messages[a.number]
		m.state |= delivered
		a.queue.fed = true
		a.queue.Delivered++
		event := a.event(history.Deliver, ch)
		event.Redelivered, event.Sum = &a.redelivered, strconv.FormatUint(ch.incoming.digest.Sum64(), 16)
		ch.write(event)
		if a.relayed = m.app != ch.app && !a.autoAck; a.relayed {
			ch.app.relay.received()
		}
	}
	if !a.autoAck {
		ch.unsettled.put(a.tag, a.delivery)
	} else if a.recorded {
		ch.app.found.count(AutoAck, a.queue.ID)
		a.queue.Finished++
		ch.write(a.event(history.Ack, ch))
	}
}

// account reports whether a delivery belongs in the history, where one from a queue that no attempt
// named is a phantom. Dead-lettering counts as an unconfirmed attempt, because its route can differ
// from message to message, which a queue's rules cannot say.
func (ch *channel) account(a *arrival, m *message) bool {
	if a.deadLetter && slices.Contains(m.route.deadLetters, a.queue.ID) {
		ch.write(history.Event{
			Type: history.Publish, Client: "(dead-lettering)", Chan: ch.newChan(), ID: ch.idOf(a.number), Try: m.nextTry(), Queues: []string{a.queue.ID},
		})
		return true
	}
	return slices.Contains(m.route.ids, a.queue.ID) || !m.route.unknown && !ch.routes.rerouting.involves(a.number)
}

func (d delivery) event(kind history.Type, ch *channel) history.Event {
	return history.Event{Type: kind, Client: ch.app.Name, Chan: d.id, Queue: d.queue.ID, ID: ch.idOf(d.number)}
}
