package topology

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	randomExchanges = 6
	randomQueues    = 6
	randomBindings  = 22
)

// Random makes a small tangled topology of classic queues, and messages for it. The same seed
// gives the same ones. Keys and headers come from few values, so that edge cases meet often.
func Random(seed uint64, vhost string, messages int) (Definitions, []Message) {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	b := In(vhost)
	for i := range randomExchanges {
		name, arguments := fmt.Sprint("e", i), Arguments{}
		if g.IntN(4) == 0 {
			arguments["alternate-exchange"] = pick(g, g.exchange(), g.exchange(), "missing", "")
		}
		if g.IntN(4) == 0 {
			b.Policy(name, pick(g, "^"+name+"$", "^(?!q|amq|"+name+")."), Arguments{"alternate-exchange": g.exchange()})
		}
		b.Exchange(name, pick(g, Direct, Fanout, Topic, Topic, Topic, Headers, Headers), arguments)
	}
	for i := range randomQueues {
		b.Queue(fmt.Sprint("q", i), Classic)
	}
	for range randomBindings {
		arguments := g.headers()
		if g.IntN(5) > 0 {
			arguments["x-match"] = pick(g, "all", "any", "all-with-x", "any-with-x")
		}
		if key := g.key("a", "b", "*", "*", "#", "#", "", "a*"); g.IntN(4) == 0 {
			b.BindExchange(g.exchange(), g.exchange(), key, arguments)
		} else {
			b.Bind(g.exchange(), g.queue(), key, arguments)
		}
	}
	all := make([]Message, messages)
	for i := range all {
		all[i] = Message{Vhost: vhost, Exchange: g.exchange(), Key: g.messageKey(), Headers: g.headers()}
		if g.IntN(12) == 0 {
			all[i].Exchange = ""
		}
		for _, header := range []string{"CC", "BCC"} {
			if g.IntN(8) == 0 {
				all[i].Headers[header] = []any{g.messageKey(), g.messageKey(), int64(1)}
			}
		}
	}
	return b.Definitions(), all
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) exchange() string { return fmt.Sprint("e", g.IntN(randomExchanges)) }

func (g generator) queue() string { return fmt.Sprint("q", g.IntN(randomQueues)) }

func (g generator) key(vocabulary ...string) string {
	key := make([]string, g.IntN(4))
	for i := range key {
		key[i] = pick(g, vocabulary...)
	}
	return strings.Join(key, ".")
}

func (g generator) messageKey() string {
	if g.IntN(6) == 0 {
		return g.queue()
	}
	return g.key("a", "a", "b", "b", "", "*", "#", "a*")
}

func (g generator) headers() Arguments {
	headers := Arguments{}
	for range g.IntN(4) {
		headers[pick(g, "h", "i", "x-h")] = pick[any](g, "1", int64(1), int64(1), 1.0, true)
	}
	return headers
}
