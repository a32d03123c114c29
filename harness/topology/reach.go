package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// RouteTo tries this many paths that end in a queue.
const maxPaths = 256

// approach is a way back from a queue to an exchange, with what its bindings ask of a message.
type approach struct {
	exchange string
	keys     []string
	headers  Arguments
}

// RouteTo finds a message that arrives in a queue: through one of its bindings if a client can
// publish along one, reaching as few other queues as it can, and otherwise through the default
// exchange. Route says which other queues it reaches.
func (m *Model) RouteTo(vhost, name string) (Message, error) { return m.Finder(vhost)(name) }

// Finder is RouteTo for many queues, while the model stays as it is. The queues of one fanout all
// try the same message, which it routes only once.
func (m *Model) Finder(vhost string) func(name string) (Message, error) {
	reached := map[string][]string{}
	route := func(message Message) []string {
		key := fmt.Sprintf("%#v", message)
		if _, known := reached[key]; !known {
			if len(reached) > maxPaths { // bounds the memory
				clear(reached)
			}
			if queues, err := m.Route(message); err == nil {
				reached[key] = queues
			}
		}
		return reached[key]
	}
	return func(name string) (Message, error) { return m.find(vhost, name, route) }
}

func (m *Model) find(vhost, name string, route func(Message) (sorted []string)) (Message, error) {
	v := m.vhost(vhost)
	q := v.queues[name]
	if q == nil {
		return Message{}, fmt.Errorf("%w: %q in virtual host %q", ErrNoQueue, name, vhost)
	}
	best, fewest := Message{Vhost: vhost, Key: name}, len(v.queues)+1
	pending := v.stepBack(approach{}, q.incoming)
	for tried := 0; tried < min(len(pending), maxPaths) && fewest > 1; tried++ {
		path := pending[tried]
		e := v.exchanges[path.exchange]
		if e.Internal {
			pending = slices.Concat(pending, v.stepBack(path, e.incoming), m.overflowingInto(vhost, path))
			continue
		}
		for _, key := range append(slices.Clone(path.keys), "stoat.probe") {
			message := Message{Vhost: vhost, Exchange: e.Name, Key: key, Headers: path.headers}
			queues := route(message)
			if _, arrives := slices.BinarySearch(queues, name); arrives && len(queues) < fewest {
				best, fewest = message, len(queues)
			}
		}
	}
	return best, nil
}

func (v *vhost) stepBack(from approach, incoming bindingSet) (steps []approach) {
	for _, id := range slices.SortedFunc(maps.Keys(incoming), func(a, b bindingID) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.key, b.key), cmp.Compare(a.arguments, b.arguments))
	}) {
		b, step := incoming[id], approach{id.source, slices.Clone(from.keys), from.headers}
		switch v.exchanges[id.source].Type {
		case Direct:
			step.keys = append(step.keys, b.Key)
		case Topic:
			step.keys = append(step.keys, keyMatching(b.Key))
		case Headers:
			step.headers = merged([]Arguments{b.Conditions(), from.headers})
		}
		steps = append(steps, step)
	}
	return steps
}

// overflowingInto steps back to the exchanges that have this one as their alternate.
func (m *Model) overflowingInto(vhost string, from approach) (steps []approach) {
	for _, name := range slices.Sorted(maps.Keys(m.vhost(vhost).exchanges)) {
		if alternate, _ := m.Alternate(vhost, name); alternate != nil && *alternate == from.exchange {
			steps = append(steps, approach{name, from.keys, from.headers})
		}
	}
	return steps
}

func keyMatching(pattern string) string {
	key := words(pattern)
	for i, word := range key {
		if word == "*" || word == "#" {
			key[i] = "x"
		}
	}
	return strings.Join(key, ".")
}
