package lint

import (
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/topology"
)

// The rules take the definitions to be for a cluster of this size.
const clusterSize = 3

// name is a queue's or an exchange's name within its virtual host.
type name struct {
	vhost, name string
}

func (n name) String() string {
	if n.vhost == topology.DefaultVhost {
		return fmt.Sprintf("%q", n.name)
	}
	return fmt.Sprintf("%q in %q", n.name, n.vhost)
}

// review is the linting of one definitions file.
type review struct {
	findings
	topology.Definitions
	model    *topology.Model
	broker   topology.Broker
	settings map[name]topology.Settings
	feeding  map[name][]topology.Binding // by destination queue
	bound    map[name]bool               // exchanges that are the source of a binding
}

// Definitions lints definitions for the broker version that exported them. defaultType is the
// broker's default queue type, or "". path is only shown.
func Definitions(path string, definitions topology.Definitions, defaultType topology.QueueType) ([]Finding, error) {
	r := &review{
		path: path, Definitions: definitions, model: topology.NewModel(definitions),
		broker:   topology.Broker{Major: definitions.Major(), Nodes: clusterSize, DefaultQueueType: defaultType},
		settings: map[name]topology.Settings{}, feeding: map[name][]topology.Binding{}, bound: map[name]bool{},
	}
	if r.broker.Major == 0 {
		if r.broker.Major = 4; slices.ContainsFunc(slices.Concat(r.Policies, r.OperatorPolicies()), mirrors) {
			r.broker.Major = 3
		}
	}
	r.checkVhosts()
	r.checkPolicies()
	r.checkExchanges()
	r.checkBindings()
	r.checkQueues()
	r.checkParameters()
	if err := r.checkLoops(); err != nil {
		return nil, err
	}
	return r.sorted(), nil
}

func (r *review) checkVhosts() {
	for _, vhost := range r.AllVhosts()[len(r.Vhosts):] {
		if vhost.Name != topology.DefaultVhost {
			r.add(vhost.Place, Finding{Rule: MissingVhost, Fix: `add it to "vhosts"`},
				"virtual host %q is not declared, so a new broker refuses the import", vhost.Name)
		}
	}
}

func (r *review) hasExchange(vhost, exchange string) bool {
	_, ok := r.model.Exchange(vhost, exchange)
	return ok
}

func (r *review) checkExchanges() {
	for _, e := range r.Exchanges {
		exchange := name{e.Vhost, e.Name}
		if !e.Durable {
			r.add(e.Place, Finding{Rule: TransientExchange, Fix: `set "durable": true`},
				"exchange %v is not durable: it and its bindings can be gone after a restart", exchange)
		}
		for _, key := range []string{"x-queue-type", "x-dead-letter-exchange", "x-message-ttl", "x-max-length"} {
			if _, set := e.Arguments[key]; set {
				r.add(e.Place, Finding{Rule: InvalidArgument, Fix: "move it to the queues"}, "%s does nothing on exchange %v", key, exchange)
			}
		}
		if alternate, err := r.model.Alternate(e.Vhost, e.Name); err != nil {
			r.add(e.Place, Finding{Rule: Unchecked, Fix: "mend the policy"}, "the alternate of exchange %v is not known: %v", exchange, err)
		} else if alternate != nil && (*alternate == "" || !r.hasExchange(e.Vhost, *alternate)) {
			r.add(e.Place, Finding{Rule: MissingAlternate, Fix: "declare that exchange and bind a queue to it"},
				"exchange %v sends what it cannot route to %q, which is not a declared exchange", exchange, *alternate)
		}
	}
}

func (r *review) checkBindings() {
	for _, b := range r.Bindings {
		source, destination := name{b.Vhost, b.Source}, name{b.Vhost, b.Destination}
		_, exists := r.model.Queue(b.Vhost, b.Destination)
		if b.DestinationType == topology.ToExchange {
			exists = r.hasExchange(b.Vhost, b.Destination)
		}
		dangling := Finding{Rule: DanglingBinding, Fix: "declare it, or remove the binding"}
		switch {
		case b.Source == "":
			r.add(b.Place, Finding{Rule: DanglingBinding, Fix: "remove the binding: that exchange reaches every queue by its name"},
				"%s %v is bound to the default exchange, which takes no bindings", b.DestinationType, destination)
		case !r.hasExchange(b.Vhost, b.Source):
			r.add(b.Place, dangling, "%s %q is bound to exchange %v, which does not exist", b.DestinationType, b.Destination, source)
		case !exists:
			r.add(b.Place, dangling, "exchange %q routes to %s %v, which does not exist", b.Source, b.DestinationType, destination)
		default:
			if r.bound[source] = true; b.DestinationType == topology.ToQueue {
				r.feeding[destination] = append(r.feeding[destination], b)
			}
		}
	}
}
