package recorder

import (
	"cmp"
	"maps"
	"slices"
)

// Activity is what an application has done so far. One that has not reached a tap has none.
type Activity struct {
	Name        string
	Connections int // that the broker accepted
	Published   int
	Confirmed   int // assumed confirms too
	Delivered   int
	Foreign     int // deliveries of messages that did not come in through this recorder
	Acked       int // explicitly, and on queues that are judged
}

type application struct {
	Activity
	found findings
	relay relay

	openConnections int
	newest          *connection
	subscriptions   map[*queue]*interest
}

// interest is an application's subscriptions to one queue.
type interest struct {
	open       int
	newest     *subscription
	newestLost bool
}

func newApplication(name string) *application {
	return &application{Activity: Activity{Name: name}, found: findings{}, subscriptions: map[*queue]*interest{}}
}

func (a *application) connected(c *connection) {
	a.Connections++
	a.openConnections++
	a.newest = c
}

func (a *application) subscribed(s *subscription) {
	before := cmp.Or(a.subscriptions[s.queue], &interest{})
	a.subscriptions[s.queue] = &interest{open: before.open + 1, newest: s}
}

func (a *application) unsubscribed(s *subscription, wanted bool) {
	in := a.subscriptions[s.queue]
	if in.open--; in.newest == s {
		in.newestLost = !wanted
	}
}

// Activity lists the applications by name. It is cheap enough to poll.
func (r *Recorder) Activity() []Activity {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []Activity
	for _, name := range slices.Sorted(maps.Keys(r.apps)) {
		all = append(all, r.apps[name].Activity)
	}
	return all
}
