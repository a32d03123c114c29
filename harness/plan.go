package harness

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/topology"
)

// plan is what a scenario has declared and where it publishes. What a message is owed follows from it alone.
type plan struct {
	definitions topology.Definitions
	built       *topology.Model
	// routes are all that are in use.
	routes      []client.Route
	largestBody int
	// expectations are recorded when the clients have stopped.
	expectations []func()
}

func (p *plan) model() *topology.Model {
	if p.built == nil {
		p.built = topology.NewModel(p.definitions)
	}
	return p.built
}

// add takes definitions in. A policy replaces one of the same name, as on the broker.
func (p *plan) add(more topology.Definitions) {
	d, replaced := &p.definitions, map[string]bool{}
	for _, policy := range more.Policies {
		replaced[policy.Name] = true
	}
	d.Policies = append(slices.DeleteFunc(d.Policies, func(policy topology.Policy) bool { return replaced[policy.Name] }), more.Policies...)
	d.Parameters = append(d.Parameters, more.Parameters...)
	d.Exchanges = append(d.Exchanges, more.Exchanges...)
	d.Queues = append(d.Queues, more.Queues...)
	d.Bindings = append(d.Bindings, more.Bindings...)
	p.built = nil
}

func (p *plan) remove(queue, policy string) {
	d := &p.definitions
	d.Queues = slices.DeleteFunc(d.Queues, func(q topology.Queue) bool { return q.Name == queue })
	d.Policies = slices.DeleteFunc(d.Policies, func(other topology.Policy) bool { return other.Name == policy })
	p.built = nil
}

// about is one queue with its bindings.
func (p *plan) about(queue string) topology.Definitions {
	return topology.Definitions{
		Queues: slices.DeleteFunc(slices.Clone(p.definitions.Queues), func(q topology.Queue) bool { return q.Name != queue }),
		Bindings: slices.DeleteFunc(slices.Clone(p.definitions.Bindings), func(b topology.Binding) bool {
			return b.DestinationType != topology.ToQueue || b.Destination != queue
		}),
	}
}
