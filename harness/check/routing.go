package check

import (
	"fmt"

	"github.com/stoat-harness/stoat/harness/history"
)

// steady holds what was published while the cluster was whole. The harness has to say so, because
// where a client's line stands among the harness's own proves nothing.
type steady struct {
	clients, messages map[ref]bool
	unlessFault       bool
}

func (l *ledger) declareSteady(event *history.Event) {
	switch {
	case event.ID != "":
		l.steady.messages[l.messages.ref(event.ID)] = true
	case event.Client != "":
		l.steady.clients[l.clients.ref(event.Client)] = true
	default:
		l.steady.unlessFault = true
	}
}

// routing finds messages that a whole cluster returned although the bindings route them.
func (t *teller) routing() *Outcome {
	everything := t.steady.unlessFault && t.faults.last == none
	if !everything && len(t.steady.clients)+len(t.steady.messages) == 0 {
		return nil
	}
	var found findings
	counted := map[ref]bool{}
	for row, a := range t.attempts.all() {
		queues := t.routes.at(a.route).queues
		covered := everything || t.steady.clients[t.publisher(a)] || t.steady.messages[a.message]
		if covered && len(queues) > 0 && (a.returned || a.confirmed) {
			found.judged++
			if a.returned && !counted[a.message] {
				counted[a.message] = true
				found.add(finding{message: a.message, queue: queues[0], attempt: row})
			}
		}
	}
	if found.judged == 0 {
		return nil
	}
	return t.tell(Routing, &found, func(m *life, f finding) string {
		return fmt.Sprintf("returned as unroutable while the cluster was whole, although the bindings route it to %s",
			m.destinations(m.attempts.at(f.attempt)))
	})
}
