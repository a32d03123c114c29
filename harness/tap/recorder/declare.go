package recorder

import (
	"cmp"
	"fmt"

	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

// The flags of exchange.declare and queue.declare.
const (
	declarePassive     = 1 << 0
	declareDurable     = 1 << 1
	exchangeAutoDelete = 1 << 2
	exchangeInternal   = 1 << 3
	queueExclusive     = 1 << 2
	queueAutoDelete    = 1 << 3
	declareNoWait      = 1 << 4
)

// declare follows the methods that change the topology. Each takes effect when the broker agrees.
func (ch *channel) declare(method wire.Method, d wire.Decoder) {
	model := ch.routes.model
	d.Short()
	name := string(d.ShortString())
	switch method {
	case wire.ExchangeDeclare:
		ch.declareExchange(name, d)
	case wire.QueueDeclare:
		ch.declareQueue(name, d)
	case wire.ExchangeBind:
		binding, noWait := ch.readBinding(name, topology.ToExchange, &d, true)
		ch.add(wire.ExchangeBindOk, bindingSubject(binding), noWait, func(wire.Decoder) { model.Bind(binding) })
	case wire.QueueBind:
		binding, noWait := ch.readBinding(name, topology.ToQueue, &d, true)
		ch.add(wire.QueueBindOk, bindingSubject(binding), noWait, func(wire.Decoder) { model.Bind(binding) })
	case wire.ExchangeUnbind:
		binding, noWait := ch.readBinding(name, topology.ToExchange, &d, true)
		ch.cutOff(model.QueuesBehind(binding), wire.ExchangeUnbindOk, noWait, func() { model.Unbind(binding) })
	case wire.QueueUnbind:
		binding, _ := ch.readBinding(name, topology.ToQueue, &d, false)
		ch.cutOff(model.QueuesBehind(binding), wire.QueueUnbindOk, false, func() { model.Unbind(binding) })
	case wire.ExchangeDelete:
		ch.cutOff(model.QueuesFedBy(ch.vhost, name), wire.ExchangeDeleteOk, d.Octet()&2 != 0, func() { model.DeleteExchange(ch.vhost, name) })
	case wire.QueueDelete:
		q := ch.namedQueue(name)
		ch.remove(wire.QueueDeleteOk, d.Octet()&4 != 0, func() {
			ch.emptied(q, "deleted")
			model.DeleteQueue(q.Vhost, q.Name)
		})
	case wire.QueuePurge:
		q := ch.namedQueue(name)
		ch.remove(wire.QueuePurgeOk, d.Octet()&1 != 0, func() { ch.emptied(q, "purged") })
	}
}

// declarationSubject is empty for a passive declaration, which is a question.
func declarationSubject(kind, name string, flags uint8) string {
	if flags&declarePassive != 0 {
		return ""
	}
	return fmt.Sprintf("declaring the %s %q", kind, name)
}

func bindingSubject(b topology.Binding) string {
	return fmt.Sprintf("binding %q to %q", b.Destination, b.Source)
}

func (ch *channel) namedQueue(name string) *queue {
	return ch.routes.queue(ch.vhost, cmp.Or(name, ch.lastQueue))
}

func (ch *channel) add(answer wire.Method, subject string, noWait bool, change func(wire.Decoder)) {
	ch.reroute(request{answer: answer, subject: subject, done: change}, noWait)
}

// cutOff follows a removal after which messages may miss these queues.
func (ch *channel) cutOff(queues []string, answer wire.Method, noWait bool, change func()) {
	removal := request{answer: answer, done: func(wire.Decoder) { change() }}
	for _, name := range queues {
		removal.races = append(removal.races, &ch.namedQueue(name).unbinding)
	}
	ch.reroute(removal, noWait)
}

func (ch *channel) reroute(r request, noWait bool) {
	change := r.done
	r.races = append(r.races, &ch.routes.rerouting)
	r.done = func(d wire.Decoder) {
		before := ch.routes.model.Changes()
		if change(d); ch.routes.model.Changes() != before {
			for _, race := range r.races {
				race.settledFrom = len(ch.messages)
			}
		}
	}
	ch.ask(r, noWait)
}

func (ch *channel) remove(answer wire.Method, noWait bool, change func()) {
	ch.ask(request{answer: answer, done: func(wire.Decoder) { change() }}, noWait)
}

func (ch *channel) emptied(q *queue, how string) {
	if q.fed && !q.Temporary {
		ch.doubt("%s %s queue %q while it was in use, and the messages that went with it look lost", ch.app.Name, how, q.ID)
	}
}

func (ch *channel) declareExchange(name string, d wire.Decoder) {
	kind, flags := topology.ExchangeType(d.ShortString()), d.Octet()
	exchange := topology.Exchange{
		Vhost: ch.vhost, Name: name, Type: kind, Arguments: arguments(d.Table(), false),
		Durable: flags&declareDurable != 0, AutoDelete: flags&exchangeAutoDelete != 0, Internal: flags&exchangeInternal != 0,
	}
	ch.add(wire.ExchangeDeclareOk, declarationSubject("exchange", name, flags), flags&declareNoWait != 0, func(wire.Decoder) {
		if flags&declarePassive == 0 {
			ch.routes.model.DeclareExchange(exchange)
		}
	})
}

func (ch *channel) declareQueue(name string, d wire.Decoder) {
	flags := d.Octet()
	declared := topology.Queue{
		Vhost: ch.vhost, Arguments: arguments(d.Table(), false),
		Durable: flags&declareDurable != 0, AutoDelete: flags&queueAutoDelete != 0, Exclusive: flags&queueExclusive != 0,
	}
	ch.add(wire.QueueDeclareOk, declarationSubject("queue", name, flags), flags&declareNoWait != 0, func(answer wire.Decoder) {
		declared.Name = cmp.Or(name, string(answer.ShortString()))
		if ch.lastQueue = declared.Name; flags&declarePassive != 0 {
			return
		}
		ch.routes.model.DeclareQueue(declared)
		q := ch.namedQueue(declared.Name)
		if ch.routes.describe(q); declared.Exclusive && q.owner != ch.connection {
			q.owner, ch.exclusive = ch.connection, append(ch.exclusive, q.Name)
		}
	})
}

func (ch *channel) readBinding(destination string, kind topology.Kind, d *wire.Decoder, hasNoWait bool) (b topology.Binding, noWait bool) {
	b = topology.Binding{Vhost: ch.vhost, Destination: destination, DestinationType: kind, Source: string(d.ShortString()), Key: string(d.ShortString())}
	if destination == "" && kind == topology.ToQueue {
		b.Destination, b.Key = ch.lastQueue, cmp.Or(b.Key, ch.lastQueue)
	}
	noWait = hasNoWait && d.Octet()&1 != 0
	b.Arguments = arguments(d.Table(), false)
	return b, noWait
}
