package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/topology"
)

// Topology starts definitions for Declare.
func Topology() *topology.Builder { return topology.In(topology.DefaultVhost) }

// Declare loads the definitions of one virtual host, whatever its name, into the scenario's own.
// It returns their queues in order, once all replicas are up. Users and permissions are left out,
// and so are shovels and federation links, which would dial the hosts that they name.
// Declare before publishing: a route's queues are worked out when its publisher starts.
func (r *Run) Declare(definitions topology.Definitions) (queues []*Queue) {
	ginkgo.GinkgoHelper()
	definitions = r.adopt(definitions, r.vhost)
	r.plan.add(definitions)
	replicas := map[string]int{}
	for _, declared := range definitions.Queues {
		q := &Queue{run: r, name: declared.Name, home: r.cluster.Nodes[0], imported: true}
		settings := q.Settings()
		if q.kind = QueueType(settings.Type); settings.Mirrored {
			q.kind = Mirrored
		}
		r.register(q)
		queues, replicas[q.name] = append(queues, q), settings.Replicas
	}
	r.do("loading definitions", func(ctx context.Context) error {
		if err := Import(ctx, r.cluster.Nodes[0], definitions); err != nil || r.setup.Separate || r.setup.Nodes == 1 {
			return err
		}
		_, err := r.cluster.AwaitSynced(ctx, r.vhost, waitLimit, replicas)
		return err
	})
	r.letSettle(queues...)
	r.step(fmt.Sprintf("declared %d exchanges, %d queues and %d bindings", len(definitions.Exchanges), len(queues), len(definitions.Bindings)))
	return queues
}

// adopt is the part of some definitions that a scenario may load, moved to a virtual host of its own.
func (r *Run) adopt(definitions topology.Definitions, vhost string) topology.Definitions {
	ginkgo.GinkgoHelper()
	var used []string
	for _, candidate := range definitions.AllVhosts() {
		if d := definitions.Only(candidate.Name); len(d.Queues)+len(d.Exchanges)+len(d.Bindings)+len(d.Policies) > 0 {
			used = append(used, candidate.Name)
		}
	}
	if len(used) != 1 {
		r.must(fmt.Errorf("a scenario takes the definitions of one virtual host, and these fill %q: pick one with Definitions.Only", used))
	}
	definitions = definitions.Only(used[0]).Renamed(used[0], vhost)
	definitions.Parameters = slices.DeleteFunc(definitions.Parameters, func(p topology.Parameter) bool {
		if p.Component != topology.OperatorPolicy {
			r.Note(fmt.Sprintf("the %s parameter %q is not loaded", p.Component, p.Name))
		}
		return p.Component != topology.OperatorPolicy
	})
	// The scenario's virtual host has no default type, so each queue names the one that it would have had.
	model := topology.NewModel(definitions)
	for i, q := range definitions.Queues {
		settings, err := model.Settings(vhost, q.Name, r.brokerFacts())
		r.must(err)
		definitions.Queues[i].Arguments = topology.In(vhost).Queue(q.Name, settings.Type, q.Arguments).Definitions().Queues[0].Arguments
	}
	definitions.Version, definitions.Vhosts = "", nil
	return definitions
}

// Tamper loads definitions behind the model's back. It is for controls.
func (r *Run) Tamper(definitions topology.Definitions) {
	ginkgo.GinkgoHelper()
	definitions = r.adopt(definitions, r.vhost)
	r.do("tampering", func(ctx context.Context) error { return Import(ctx, r.cluster.Nodes[0], definitions) })
	r.Note("the broker's definitions were changed behind the model's back")
}

// LoseBindings removes a queue's bindings behind the model's back. It is for controls.
func (r *Run) LoseBindings(q *Queue) {
	ginkgo.GinkgoHelper()
	r.do("removing bindings", func(ctx context.Context) error {
		bindings, err := q.home.Management(ctx).ListQueueBindings(r.vhost, q.name)
		for _, binding := range bindings {
			if err == nil && binding.Source != "" {
				err = q.home.Manage(ctx, "removing a binding", func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteBinding(r.vhost, binding) })
			}
		}
		return err
	})
	r.Note("the bindings of " + q.name + " were removed behind the model's back")
}
