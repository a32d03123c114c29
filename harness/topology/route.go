package topology

import (
	"errors"
	"fmt"
	"slices"
)

// ErrCannotModel marks routing that the model would have to guess, such as a plugin's exchange type.
var ErrCannotModel = errors.New("stoat cannot work out the routing")

// Message is the part of a publish that decides where it goes.
type Message struct {
	Vhost    string
	Exchange string
	Key      string
	Headers  Arguments // CC and BCC, as []string or []any, add keys
}

// Route names the queues that a message is owed to, sorted. With ErrCannotModel it still gives
// those that are certain.
func (m *Model) Route(message Message) ([]string, error) {
	v := m.vhost(message.Vhost)
	first := v.exchanges[message.Exchange]
	if first == nil {
		return nil, fmt.Errorf("%w: %q in virtual host %q", ErrNoExchange, message.Exchange, message.Vhost)
	}
	queues := []string{}
	var failure error
	seen := map[string]bool{message.Exchange: true}
	for pending := []string{message.Exchange}; len(pending) > 0; pending = pending[1:] {
		message.Exchange = pending[0]
		hop, err := m.Hop(message)
		failure = errors.Join(failure, err)
		queues = append(queues, hop.Queues...)
		for _, name := range hop.Exchanges {
			if !seen[name] {
				seen[name] = true
				pending = append(pending, name)
			}
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues), failure
}

// Hop is where one exchange sends a message next, in no order and with possible repeats.
type Hop struct {
	Queues, Exchanges []string
}

// Hop routes a message through its exchange alone. One that does not exist sends it nowhere.
func (m *Model) Hop(message Message) (hop Hop, err error) {
	v := m.vhost(message.Vhost)
	e := v.exchanges[message.Exchange]
	if e == nil {
		return hop, nil
	}
	if e.Name == "" {
		hop.Queues = slices.DeleteFunc(message.keys(), func(key string) bool { return v.queues[key] == nil })
		return hop, nil
	}
	if e.matcher == nil {
		e.matcher = newMatcher(e.Type, e.outgoing)
	}
	matched, err := e.matcher(message)
	for _, b := range matched {
		if b.DestinationType == ToQueue {
			hop.Queues = append(hop.Queues, b.Destination)
		} else {
			hop.Exchanges = append(hop.Exchanges, b.Destination)
		}
	}
	// A match counts even if it leads to an exchange that then drops the message.
	if len(matched) == 0 && err == nil {
		var name *string
		// As an alternate, the default exchange routes nothing.
		if name, err = m.Alternate(e.Vhost, e.Name); name != nil && *name != "" {
			hop.Exchanges = []string{*name}
		}
	}
	if err != nil {
		err = fmt.Errorf("%w of exchange %q: %w", ErrCannotModel, e.Name, err)
	}
	return hop, err
}

func (m Message) keys() []string {
	keys := []string{m.Key}
	for _, header := range [...]string{"CC", "BCC"} {
		for _, item := range asList(m.Headers[header]) {
			if key, ok := item.(string); ok {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

type alternate struct {
	name *string
	err  error
}

// Alternate names the exchange that gets what this one cannot route, or is nil. It need not exist.
func (m *Model) Alternate(vhost, name string) (*string, error) {
	v := m.vhost(vhost)
	e := v.exchanges[name]
	if e == nil || name == "" {
		return nil, nil
	}
	if e.alternate == nil {
		e.alternate = new(v.findAlternate(e))
	}
	return e.alternate.name, e.alternate.err
}

func (v *vhost) findAlternate(e *exchange) alternate {
	const key = "alternate-exchange"
	if name, ok := e.Arguments[key].(string); ok {
		return alternate{name: &name}
	}
	winners, err := v.policies.winners(e.Name, func(p *Policy) bool { return p.targets("exchanges") })
	if len(winners) == 0 {
		return alternate{err: err}
	}
	name, ok := winners[0].Definition[key].(string)
	for _, rival := range winners[1:] {
		if other, set := rival.Definition[key].(string); other != name || set != ok {
			return alternate{err: fmt.Errorf("policies %q and %q have the same priority and differ in %s", winners[0].Name, rival.Name, key)}
		}
	}
	if !ok {
		return alternate{}
	}
	return alternate{name: &name}
}
