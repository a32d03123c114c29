// Package probe sends traffic of its own through copies of a team's virtual hosts, and records what each queue did with it.
package probe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/suggest"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

// MaxQueues bounds a plan. Each queue takes a channel, and a place in memory on every node.
const MaxQueues = 1000

// copyPrefix keeps the probes out of the virtual hosts that applications use.
const copyPrefix = "probe:"

// Plan is the copy of some definitions, and a way to each of its queues.
type Plan struct {
	Definitions topology.Definitions
	Queues      []*Queue
	vhosts      []*vhost
}

// Queue is one of the team's queues.
type Queue struct {
	// Declared and Settings are the team's, and not the copy's.
	Declared topology.Queue
	Settings topology.Settings
	// Label names it to the team, and ID in the history.
	Label, ID string
	// Route is the message that reaches it, and Bypassed says that none of its bindings could be used.
	Route    topology.Message
	Bypassed bool
	// DeadLetters are the queues that get what it gives up, if those are the same for all its probes.
	DeadLetters []*Queue
	// Lapses says that the copy keeps the TTL and the length limit, and Lifted that it has lost some.
	Lapses, Lifted bool
	// Observed is filled in by Traffic.
	Observed
	progress
}

type vhost struct {
	name   string
	queues []*Queue
	byName map[string]*Queue
	routes []*route
}

type route struct {
	topology.Message
	queues []*Queue
	ids    []string
}

// NewPlan copies the definitions without the queues to skip, and without users and connection limits.
func NewPlan(original topology.Definitions, broker topology.Broker, skip []string) (*Plan, error) {
	p := &Plan{}
	if err := p.choose(original, broker, skip); err != nil {
		return nil, err
	}
	if err := p.copy(original); err != nil {
		return nil, err
	}
	model := topology.NewModel(p.Definitions)
	for _, v := range p.vhosts {
		if err := v.findRoutes(model, p.Definitions.Bindings); err != nil {
			return nil, err
		}
		v.traceDeadLetters(model)
	}
	p.liftLimits()
	return p, nil
}

func (p *Plan) choose(original topology.Definitions, broker topology.Broker, skip []string) error {
	model, vhosts := topology.NewModel(original), map[string]*vhost{}
	var labels []string
	for _, declared := range original.Queues {
		label, name := recorder.QueueID(declared.Vhost, declared.Name), copyPrefix+declared.Vhost
		if labels = append(labels, label); slices.Contains(skip, label) || vhosts[name] != nil && vhosts[name].byName[declared.Name] != nil {
			continue
		}
		if len(p.Queues) == MaxQueues {
			return fmt.Errorf("the definitions have %d queues, and one run tries at most %d: export fewer virtual hosts", len(original.Queues), MaxQueues)
		}
		settings, err := model.Settings(declared.Vhost, declared.Name, broker)
		if err != nil {
			return err
		}
		if vhosts[name] == nil {
			vhosts[name] = &vhost{name: name, byName: map[string]*Queue{}}
			p.vhosts = append(p.vhosts, vhosts[name])
		}
		q, v := &Queue{Declared: declared, Settings: settings, Label: label, ID: copyPrefix + label}, vhosts[name]
		p.Queues, v.queues, v.byName[declared.Name] = append(p.Queues, q), append(v.queues, q), q
	}
	for _, label := range skip {
		if !slices.Contains(labels, label) {
			return fmt.Errorf("--skip: %w", suggest.Unknown("queue", label, labels))
		}
	}
	return nil
}

func (p *Plan) copy(original topology.Definitions) error {
	// The policies are changed in place, so the copy must share nothing.
	file, err := json.Marshal(original)
	if err == nil {
		original, err = topology.Parse(bytes.NewReader(file))
	}
	d := &p.Definitions
	for _, v := range p.vhosts {
		name := v.queues[0].Declared.Vhost
		part := original.Only(name).Renamed(name, v.name)
		d.Vhosts, d.Policies = append(d.Vhosts, topology.Vhost{Name: v.name}), append(d.Policies, part.Policies...)
		d.Parameters = append(d.Parameters, slices.DeleteFunc(part.Parameters, func(p topology.Parameter) bool { return p.Component != topology.OperatorPolicy })...)
		d.Exchanges, d.Bindings = append(d.Exchanges, part.Exchanges...), append(d.Bindings, part.Bindings...)
	}
	for _, q := range p.Queues {
		copied := q.Declared
		copied.Vhost, copied.Arguments = copyPrefix+copied.Vhost, copied.Arguments.With("x-queue-type", string(q.Settings.Type))
		delete(copied.Arguments, "x-queue-leader-locator")
		delete(copied.Arguments, "x-queue-master-locator")
		d.Queues = append(d.Queues, copied)
	}
	d.DropDanglingBindings()
	return err
}

func (v *vhost) findRoutes(model *topology.Model, bindings []topology.Binding) error {
	seen, routeTo := map[string]bool{}, model.Finder(v.name)
	for _, q := range v.queues {
		var err error
		if q.Route, err = routeTo(q.Declared.Name); err != nil {
			return err
		}
		q.Bypassed = q.Route.Exchange == "" && slices.ContainsFunc(bindings, func(b topology.Binding) bool {
			return b.Vhost == v.name && b.DestinationType == topology.ToQueue && b.Destination == q.Declared.Name
		})
		key := fmt.Sprintf("%#v", q.Route)
		if seen[key] {
			continue
		}
		seen[key] = true
		queues, err := v.route(model, q.Route)
		if err != nil {
			return err
		}
		v.routes = append(v.routes, &route{q.Route, queues, ids(queues)})
	}
	return nil
}

func (v *vhost) route(model *topology.Model, message topology.Message) (queues []*Queue, err error) {
	names, err := model.Route(message)
	for _, name := range names {
		queues = append(queues, v.byName[name])
	}
	return queues, err
}

func ids(queues []*Queue) (all []string) {
	for _, q := range queues {
		all = append(all, q.ID)
	}
	return all
}
