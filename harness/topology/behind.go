package topology

import "slices"

// QueuesBehind names the queues that some message may reach through a binding. One that does not exist has none.
func (m *Model) QueuesBehind(b Binding) []string {
	switch {
	case m.vhost(b.Vhost).incoming(b)[b.id()] == nil:
		return nil
	case b.DestinationType == ToQueue:
		return []string{b.Destination}
	}
	return m.QueuesFedBy(b.Vhost, b.Destination)
}

// QueuesFedBy names the queues that some message may reach from an exchange, by bindings and alternates, sorted.
func (m *Model) QueuesFedBy(vhost, name string) (queues []string) {
	seen := map[string]bool{}
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		e := m.vhost(vhost).exchanges[pending[0]]
		if e == nil || seen[e.Name] {
			continue
		}
		seen[e.Name] = true
		for _, b := range e.outgoing {
			if b.DestinationType == ToQueue {
				queues = append(queues, b.Destination)
			} else {
				pending = append(pending, b.Destination)
			}
		}
		if alternate, _ := m.Alternate(vhost, e.Name); alternate != nil { // Route reports one that is in doubt
			pending = append(pending, *alternate)
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}
