package topology

import (
	"maps"
	"slices"
)

// Builder writes the definitions of one virtual host in code. All that it declares is durable.
//
//	topology.In("shop").
//		Exchange("events", topology.Topic).
//		Queue("orders", topology.Quorum, topology.Arguments{"x-delivery-limit": 5}).
//		Bind("events", "orders", "order.#").
//		Definitions()
type Builder struct {
	vhost string
	built Definitions
}

// In starts the definitions of a virtual host.
func In(vhost string) *Builder { return &Builder{vhost: vhost} }

// Definitions is all that has been declared.
func (b *Builder) Definitions() Definitions { return b.built.clone() }

// Exchange declares an exchange.
func (b *Builder) Exchange(name string, kind ExchangeType, arguments ...Arguments) *Builder {
	b.built.Exchanges = append(b.built.Exchanges, Exchange{Vhost: b.vhost, Name: name, Type: kind, Durable: true, Arguments: merged(arguments)})
	return b
}

// Queue declares a queue.
func (b *Builder) Queue(name string, kind QueueType, arguments ...Arguments) *Builder {
	all := merged(arguments)
	all["x-queue-type"] = string(kind)
	b.built.Queues = append(b.built.Queues, Queue{Vhost: b.vhost, Name: name, Durable: true, Arguments: all})
	return b
}

// Bind binds a queue to an exchange.
func (b *Builder) Bind(exchange, queue, key string, arguments ...Arguments) *Builder {
	return b.bind(exchange, queue, ToQueue, key, arguments)
}

// BindExchange binds one exchange to another.
func (b *Builder) BindExchange(source, destination, key string, arguments ...Arguments) *Builder {
	return b.bind(source, destination, ToExchange, key, arguments)
}

func (b *Builder) bind(source, destination string, kind Kind, key string, arguments []Arguments) *Builder {
	b.built.Bindings = append(b.built.Bindings, Binding{
		Vhost: b.vhost, Source: source, Destination: destination, DestinationType: kind, Key: key, Arguments: merged(arguments),
	})
	return b
}

// Policy adds a policy for all queues and exchanges that match. Each outranks those added before it.
func (b *Builder) Policy(name, pattern string, definition Arguments) *Builder {
	b.built.Policies = append(b.built.Policies, Policy{
		Vhost: b.vhost, Name: name, Pattern: pattern, ApplyTo: "all", Priority: len(b.built.Policies), Definition: definition,
	})
	return b
}

// Parameter adds a runtime parameter, such as one of the component "shovel".
func (b *Builder) Parameter(component, name string, value Arguments) *Builder {
	b.built.Parameters = append(b.built.Parameters, Parameter{Vhost: b.vhost, Component: component, Name: name, Value: value})
	return b
}

func merged(all []Arguments) Arguments {
	result := Arguments{}
	for _, arguments := range all {
		maps.Copy(result, arguments)
	}
	return result
}

// clone copies the lists. The entries still share their arguments.
func (d Definitions) clone() Definitions {
	return Definitions{
		Version: d.Version, Users: slices.Clone(d.Users), Vhosts: slices.Clone(d.Vhosts),
		Permissions: slices.Clone(d.Permissions), TopicPermissions: slices.Clone(d.TopicPermissions),
		GlobalParameters: slices.Clone(d.GlobalParameters), Parameters: slices.Clone(d.Parameters),
		Policies: slices.Clone(d.Policies), Exchanges: slices.Clone(d.Exchanges),
		Queues: slices.Clone(d.Queues), Bindings: slices.Clone(d.Bindings),
	}
}

// Renamed is a copy in which one virtual host has another name.
func (d Definitions) Renamed(from, to string) Definitions {
	d = d.clone()
	d.eachVhostName(func(name *string, _ Place, _ bool) {
		if *name == from {
			*name = to
		}
	})
	return d
}

// Only is a copy with one virtual host, and without users, permissions and global parameters.
func (d Definitions) Only(vhost string) Definitions {
	d = d.clone()
	return Definitions{
		Version:    d.Version,
		Vhosts:     slices.DeleteFunc(d.Vhosts, func(v Vhost) bool { return v.Name != vhost }),
		Parameters: slices.DeleteFunc(d.Parameters, func(p Parameter) bool { return p.Vhost != vhost }),
		Policies:   slices.DeleteFunc(d.Policies, func(p Policy) bool { return p.Vhost != vhost }),
		Exchanges:  slices.DeleteFunc(d.Exchanges, func(e Exchange) bool { return e.Vhost != vhost }),
		Queues:     slices.DeleteFunc(d.Queues, func(q Queue) bool { return q.Vhost != vhost }),
		Bindings:   slices.DeleteFunc(d.Bindings, func(b Binding) bool { return b.Vhost != vhost }),
	}
}
