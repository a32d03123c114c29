package recorder

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

// race tells which messages may have met a change of routing, which the broker can put before or after them.
type race struct {
	unanswered  int
	settledFrom int // the first message published after the last change
}

func (r *race) involves(number int) bool { return r.unanswered > 0 || number < r.settledFrom }

// narrow is for a message whose confirm is about to be written. If it raced the removal of a binding, its first
// attempt stays unconfirmed, and the confirm goes to a new one, without the queues behind that binding.
func (ch *channel) narrow(number int) (try int) {
	m := &ch.messages[number]
	unbound := func(id string) bool { return ch.routes.queues[id].unbinding.involves(number) }
	if m.is(returned) || !slices.ContainsFunc(m.route.ids, unbound) {
		return 0
	}
	certain := *m.route
	certain.ids = slices.DeleteFunc(slices.Clone(certain.ids), unbound)
	m.route = ch.routes.share(&certain)
	try = m.nextTry()
	ch.write(history.Event{Type: history.Publish, Client: ch.app.Name, Chan: ch.id, ID: ch.idOf(number), Try: try, Queues: certain.ids})
	return try
}
