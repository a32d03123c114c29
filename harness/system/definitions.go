package system

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/topology"
)

// leaveOutBrokersOwn removes what an export holds although the team never declared it, with its bindings:
// federation's queues and exchanges, server-named queues, and the exchanges of the broker's logs and events.
func (s *System) leaveOutBrokersOwn() {
	type entry struct {
		kind        topology.Kind
		vhost, name string
	}
	d, gone := &s.Definitions, map[entry]bool{}
	leave := func(e entry, own bool) bool {
		if own && !gone[e] {
			gone[e] = true
			s.note("the %s %q in %q is the broker's own, and is left out with its bindings", e.kind, e.name, e.vhost)
		}
		return gone[e]
	}
	internal := func(arguments topology.Arguments) bool { return arguments.Text("x-internal-purpose") != "" }
	d.Queues = slices.DeleteFunc(d.Queues, func(q topology.Queue) bool {
		return leave(entry{topology.ToQueue, q.Vhost, q.Name}, internal(q.Arguments) || strings.HasPrefix(q.Name, "amq."))
	})
	d.Exchanges = slices.DeleteFunc(d.Exchanges, func(e topology.Exchange) bool {
		return leave(entry{topology.ToExchange, e.Vhost, e.Name}, internal(e.Arguments) || strings.HasPrefix(e.Name, "amq.rabbitmq."))
	})
	d.Bindings = slices.DeleteFunc(d.Bindings, func(b topology.Binding) bool {
		return leave(entry{topology.ToExchange, b.Vhost, b.Source}, strings.HasPrefix(b.Source, "amq.rabbitmq.")) ||
			leave(entry{b.DestinationType, b.Vhost, b.Destination}, strings.HasPrefix(b.Destination, "amq.gen-"))
	})
}

// leaveOutLinks removes all that could make a broker dial another.
func (s *System) leaveOutLinks() {
	d := &s.Definitions
	d.GlobalParameters = nil // the cluster's name and id
	d.Parameters = slices.DeleteFunc(d.Parameters, func(p topology.Parameter) bool {
		harmless := p.Component == topology.OperatorPolicy || p.Component == "vhost-limits"
		if !harmless {
			s.note("the %s %q in %q is left out: no host that a file names is contacted", p.Component, p.Name, p.Vhost)
		}
		return !harmless
	})
	// Without an upstream such a policy does nothing, but it still outranks others.
	d.EachPolicy(func(definition topology.Arguments) {
		for key := range definition {
			if strings.HasPrefix(key, "federation-") {
				s.needPlugin("rabbitmq_federation")
			} else if key == "shards-per-node" {
				s.needPlugin("rabbitmq_sharding")
			}
		}
	})
}

// provideExchangeTypes enables the plugins that ship with RabbitMQ, and stands in for the others.
func (s *System) provideExchangeTypes() {
	for i := range s.Definitions.Exchanges {
		e := &s.Definitions.Exchanges[i]
		plugin := map[topology.ExchangeType]string{
			"x-consistent-hash": "rabbitmq_consistent_hash_exchange", "x-random": "rabbitmq_random_exchange", "x-modulus-hash": "rabbitmq_sharding",
			"x-recent-history": "rabbitmq_recent_history_exchange", "x-jms-topic": "rabbitmq_jms_topic_exchange",
		}[e.Type]
		switch {
		case plugin != "":
			s.needPlugin(plugin)
		case e.Type == "x-delayed-message":
			e.Type = topology.ExchangeType(cmp.Or(e.Arguments.Text("x-delayed-type"), string(topology.Direct)))
			s.note("exchange %q in %q routes at once, as a %s exchange: what the delayed-message plugin holds back is not tried", e.Name, e.Vhost, e.Type)
		}
	}
}

// placeLeaders has policies put each leader on the node that declares the queue, and name only stoat's nodes.
func (s *System) placeLeaders() {
	var placed, renamed bool
	s.Definitions.EachPolicy(func(definition topology.Arguments) {
		for _, key := range []string{"queue-leader-locator", "queue-master-locator"} {
			if _, set := definition[key]; set {
				definition[key], placed = "client-local", true
			}
		}
		if theirs, named := definition["ha-params"].([]any); named {
			var ours []any
			for _, name := range cluster.NodeNames()[:min(len(theirs), len(cluster.NodeNames()))] {
				ours = append(ours, cluster.ErlangName(name))
			}
			definition["ha-params"], renamed = ours, true
		}
	})
	if placed {
		s.note("the policies' leader locators are client-local, so that each fault meets every leader")
	}
	if renamed {
		s.note("the nodes that ha-params names are replaced by as many of stoat's")
	}
}

// convertToQuorum makes each mirrored queue a quorum queue, and takes the mirroring out of the policies.
func (s *System) convertToQuorum() error {
	d := &s.Definitions
	model, broker := topology.NewModel(*d), s.Broker(cluster.MirroredSeries, len(cluster.NodeNames()))
	converted := 0
	for i := range d.Queues {
		q := &d.Queues[i]
		settings, err := model.Settings(q.Vhost, q.Name, broker)
		if err != nil {
			return err
		}
		if !settings.Mirrored {
			continue
		}
		var givenUp []string
		if !q.Durable {
			givenUp = append(givenUp, "being transient")
		}
		if q.AutoDelete {
			givenUp = append(givenUp, "auto-delete")
		}
		for _, key := range []string{"x-max-priority", "x-queue-mode", "x-queue-version", "x-queue-master-locator"} {
			if _, set := q.Arguments[key]; set {
				delete(q.Arguments, key)
				givenUp = append(givenUp, key)
			}
		}
		q.Durable, q.AutoDelete, q.Arguments = true, false, q.Arguments.With("x-queue-type", string(topology.Quorum))
		if converted++; len(givenUp) > 0 {
			s.note("as a quorum queue, %q in %q gives up %s", q.Name, q.Vhost, strings.Join(givenUp, ", "))
		}
	}
	if converted == 0 && !s.mirrors() {
		return errors.New("--as-quorum has nothing to try: no policy mirrors a queue")
	}
	s.note("%d mirrored queues are tried as quorum queues, and the policies without their keys for classic queues", converted)
	d.EachPolicy(func(definition topology.Arguments) {
		if definition.Text("ha-mode") != "" {
			// A policy with a key that quorum queues lack would not apply to them at all.
			maps.DeleteFunc(definition, func(key string, _ any) bool {
				return strings.HasPrefix(key, "ha-") || key == "queue-mode" || key == "queue-version" || key == "queue-master-locator"
			})
		}
	})
	d.DropEmptyPolicies()
	return nil
}
