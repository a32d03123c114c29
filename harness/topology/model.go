package topology

import (
	"encoding/json"
	"errors"
)

// The errors for names that the model does not hold.
var (
	ErrNoExchange = errors.New("no such exchange")
	ErrNoQueue    = errors.New("no such queue")
)

// Model is a broker's topology, ready to route. It follows declarations and deletions as the
// broker does. It is not safe for concurrent use.
type Model struct {
	vhosts  map[string]*vhost
	changes int
}

// Changes grows whenever the topology changes. Declaring what is there already does not count.
func (m *Model) Changes() int { return m.changes }

type vhost struct {
	defaultType                QueueType
	policies, operatorPolicies policySet
	exchanges                  map[string]*exchange
	queues                     map[string]*queue
}

// bindingID is what makes two bindings the same one.
type bindingID struct {
	source, destination string
	kind                Kind
	key, arguments      string
}

type bindingSet map[bindingID]*Binding

type queue struct {
	Queue
	incoming bindingSet
}

type exchange struct {
	Exchange
	incoming, outgoing bindingSet
	matcher            matcher // built on first use, and dropped when a binding changes
	alternate          *alternate
}

// NewModel holds the definitions and the exchanges that every virtual host begins with. It leaves
// out bindings with a missing end, which no broker can hold.
func NewModel(d Definitions) *Model {
	m := &Model{vhosts: map[string]*vhost{}}
	for _, v := range d.Vhosts {
		m.vhost(v.Name).defaultType = v.DefaultQueueType()
	}
	for _, policy := range d.Policies {
		m.vhost(policy.Vhost).policies.add(policy)
	}
	for _, policy := range d.OperatorPolicies() {
		m.vhost(policy.Vhost).operatorPolicies.add(policy)
	}
	for _, e := range d.Exchanges {
		m.DeclareExchange(e)
	}
	for _, q := range d.Queues {
		m.DeclareQueue(q)
	}
	for _, b := range d.Bindings {
		m.Bind(b)
	}
	return m
}

func (m *Model) vhost(name string) *vhost {
	v := m.vhosts[name]
	if v == nil {
		v = &vhost{exchanges: map[string]*exchange{}, queues: map[string]*queue{}}
		m.vhosts[name] = v
		for builtIn, kind := range map[string]ExchangeType{
			"": Direct, "amq.direct": Direct, "amq.fanout": Fanout, "amq.topic": Topic, "amq.headers": Headers, "amq.match": Headers,
		} {
			m.DeclareExchange(Exchange{Vhost: name, Name: builtIn, Type: kind, Durable: true})
		}
		m.DeclareExchange(Exchange{Vhost: name, Name: "amq.rabbitmq.trace", Type: Topic, Durable: true, Internal: true})
	}
	return v
}

// Exchange looks an exchange up.
func (m *Model) Exchange(vhost, name string) (Exchange, bool) {
	if e := m.vhost(vhost).exchanges[name]; e != nil {
		return e.Exchange, true
	}
	return Exchange{}, false
}

// Queue looks a queue up.
func (m *Model) Queue(vhost, name string) (Queue, bool) {
	if q := m.vhost(vhost).queues[name]; q != nil {
		return q.Queue, true
	}
	return Queue{}, false
}

// DeclareExchange adds an exchange, unless there is one of that name.
func (m *Model) DeclareExchange(e Exchange) {
	if v := m.vhost(e.Vhost); v.exchanges[e.Name] == nil {
		v.exchanges[e.Name] = &exchange{Exchange: e, incoming: bindingSet{}, outgoing: bindingSet{}}
		m.changes++
	}
}

// DeclareQueue adds a queue, unless there is one of that name.
func (m *Model) DeclareQueue(q Queue) {
	if v := m.vhost(q.Vhost); v.queues[q.Name] == nil {
		v.queues[q.Name] = &queue{Queue: q, incoming: bindingSet{}}
		m.changes++
	}
}

// DeleteQueue removes a queue and its bindings.
func (m *Model) DeleteQueue(vhost, name string) {
	v := m.vhost(vhost)
	if q := v.queues[name]; q != nil {
		delete(v.queues, name)
		m.changes++
		m.unbindAll(q.incoming)
	}
}

// DeleteExchange removes an exchange and its bindings.
func (m *Model) DeleteExchange(vhost, name string) {
	v := m.vhost(vhost)
	if e := v.exchanges[name]; e != nil {
		delete(v.exchanges, name)
		m.changes++
		m.unbindAll(e.outgoing)
		m.unbindAll(e.incoming)
	}
}

// Bind adds a binding, and reports whether both of its ends exist.
func (m *Model) Bind(b Binding) bool {
	v := m.vhost(b.Vhost)
	source, incoming := v.exchanges[b.Source], v.incoming(b)
	if source == nil || incoming == nil {
		return false
	}
	// The default exchange routes by name alone, whatever is bound to it.
	if id := b.id(); b.Source != "" && source.outgoing[id] == nil {
		source.outgoing[id], incoming[id], source.matcher = &b, &b, nil
		m.changes++
	}
	return true
}

// Unbind removes a binding. An auto-delete exchange goes with its last one.
func (m *Model) Unbind(b Binding) {
	v, id := m.vhost(b.Vhost), b.id()
	delete(v.incoming(b), id)
	if source := v.exchanges[b.Source]; source != nil && source.outgoing[id] != nil {
		delete(source.outgoing, id)
		source.matcher = nil
		m.changes++
		if source.AutoDelete && len(source.outgoing) == 0 {
			m.DeleteExchange(b.Vhost, b.Source)
		}
	}
}

func (m *Model) unbindAll(bindings bindingSet) {
	for _, b := range bindings {
		m.Unbind(*b)
	}
}

// incoming is the bindings of a binding's destination, or nil if that does not exist.
func (v *vhost) incoming(b Binding) bindingSet {
	if q := v.queues[b.Destination]; q != nil && b.DestinationType == ToQueue {
		return q.incoming
	}
	if e := v.exchanges[b.Destination]; e != nil && b.DestinationType == ToExchange {
		return e.incoming
	}
	return nil
}

func (b Binding) id() bindingID {
	id := bindingID{source: b.Source, destination: b.Destination, kind: b.DestinationType, key: b.Key}
	if len(b.Arguments) > 0 {
		arguments, _ := json.Marshal(b.Arguments) // fails only on NaN, which equals nothing anyway
		id.arguments = string(arguments)
	}
	return id
}
