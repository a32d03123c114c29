package lint

import (
	"fmt"
	"math"
	"slices"

	"github.com/stoat-harness/stoat/harness/topology"
)

// Following messages may take this many steps for each entry of the file, and a fixed number more.
const (
	stepsPerEntry = 50
	baseSteps     = 1_000_000
)

// stop is a message at a queue or an exchange. A loop needs the same key all the way round, so
// the key is part of it.
type stop struct {
	at      name
	kind    topology.Kind
	key     string
	headers *topology.Binding // the binding whose conditions the message meets, if any
}

// shovelEnd is where a shovel within the broker puts what it takes.
type shovelEnd struct {
	exchange name
	key      *string
}

// flow is the graph of where the broker itself moves messages.
type flow struct {
	*review
	shovels map[name][]shovelEnd // by source queue
	steps   int
}

func newFlow(r *review) *flow {
	f := &flow{review: r, shovels: map[name][]shovelEnd{}, steps: baseSteps + stepsPerEntry*(len(r.Queues)+len(r.Exchanges)+len(r.Bindings))}
	for _, p := range r.Parameters {
		fields := p.Fields()
		from, fromHere := localVhost(fields["src-uri"])
		to, toHere := localVhost(fields["dest-uri"])
		if p.Component != "shovel" || !fromHere || !toHere {
			continue
		}
		end := shovelEnd{exchange: name{to, fields.Text("dest-exchange")}}
		for _, field := range []string{"dest-exchange-key", "dest-queue"} {
			if key, set := fields[field].(string); set {
				end.key = &key
			}
		}
		if _, set := fields["dest-exchange"]; set || end.key != nil {
			source := name{from, fields.Text("src-queue")}
			f.shovels[source] = append(f.shovels[source], end)
		}
	}
	return f
}

// starts is a message for each binding, since a topic pattern matches itself as a key, and one for
// each exchange and unbound queue.
func (f *flow) starts() (starts []stop) {
	for i, b := range f.Bindings {
		start := stop{at: name{b.Vhost, b.Destination}, kind: b.DestinationType, key: b.Key}
		if source, _ := f.model.Exchange(b.Vhost, b.Source); source.Type == topology.Headers && len(b.Conditions()) > 0 {
			start.headers = &f.Bindings[i]
		}
		starts = append(starts, start)
	}
	for _, q := range f.Queues {
		if queue := (name{q.Vhost, q.Name}); len(f.feeding[queue]) == 0 {
			starts = append(starts, stop{at: queue, kind: topology.ToQueue, key: q.Name})
		}
	}
	for _, e := range f.Exchanges {
		starts = append(starts, stop{at: name{e.Vhost, e.Name}, kind: topology.ToExchange})
	}
	return starts
}

func (f *flow) next(from stop) (next []stop) {
	if f.steps < 0 {
		return nil
	}
	add := func(at name, kind topology.Kind, key *string) {
		to := stop{at, kind, from.key, from.headers}
		if key != nil {
			to.key = *key
		}
		next = append(next, to)
	}
	if from.kind == topology.ToQueue {
		if target := f.settings[from.at].DeadLetter; target != nil {
			add(name{from.at.vhost, target.Exchange}, topology.ToExchange, target.Key)
		}
		for _, end := range f.shovels[from.at] {
			add(end.exchange, topology.ToExchange, end.key)
		}
		return next
	}
	message := topology.Message{Vhost: from.at.vhost, Exchange: from.at.name, Key: from.key}
	if from.headers != nil {
		message.Headers = from.headers.Conditions()
	}
	hop, _ := f.model.Hop(message) // no loop is claimed through an exchange that cannot be modelled
	for _, queue := range hop.Queues {
		add(name{from.at.vhost, queue}, topology.ToQueue, nil)
	}
	for _, exchange := range hop.Exchanges {
		add(name{from.at.vhost, exchange}, topology.ToExchange, nil)
	}
	f.steps -= len(next)
	return next
}

// cycles gives the strongly connected components of two or more stops, by Tarjan's algorithm.
func (f *flow) cycles() (cycles [][]stop, _ error) {
	const done = math.MaxInt
	var stack []stop
	depth := map[stop]int{}
	var visit func(stop) int
	visit = func(s stop) (lowest int) {
		if known, seen := depth[s]; seen {
			return known
		}
		own := len(stack)
		depth[s], lowest, stack = own, own, append(stack, s)
		for _, next := range f.next(s) {
			lowest = min(lowest, visit(next))
		}
		if lowest < own {
			return lowest
		}
		for _, member := range stack[own:] {
			depth[member] = done
		}
		if len(stack)-own > 1 {
			cycles = append(cycles, slices.Clone(stack[own:]))
		}
		stack = stack[:own]
		return done
	}
	for _, start := range f.starts() {
		visit(start)
	}
	if f.steps < 0 {
		return nil, fmt.Errorf("the routes are too tangled to search for loops: they pass the limit of %d steps and %d more for each entry", baseSteps, stepsPerEntry)
	}
	return cycles, nil
}
