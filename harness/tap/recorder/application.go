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
	// Looping counts each time that a message in a requeue loop was handed back to a queue with no delivery limit.
	Looping int
	// Disconnected says that it lost its newest connection and has none now.
	Disconnected bool
	// Unsubscribed has the queues whose subscription it lost and has not renewed, although it is connected.
	Unsubscribed []string
}

type application struct {
	Activity
	found findings
	relay relay

	accepted map[string]bool    // the declarations that the broker has agreed to
	refused  map[string]Refusal // by subject, until the broker agrees

	lives           int // how often it has been killed
	turnedAway      int // connections in a row that ended without a word after the tuning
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
	return &application{
		Name: name, found: findings{}, subscriptions: map[*queue]*interest{},
		accepted: map[string]bool{}, refused: map[string]Refusal{},
	}
}

func (a *application) connected(c *connection) {
	a.Connections++
	a.openConnections++
	a.newest, a.turnedAway = c, 0
	a.accept(loggingIn)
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
		all = append(all, r.apps[name].activity())
	}
	return all
}

// Confirmed adds up all the applications' confirms. A nil recorder has none.
func (r *Recorder) Confirmed() (all int) {
	if r == nil {
		return 0
	}
	for _, activity := range r.Activity() {
		all += activity.Confirmed
	}
	return all
}

func (a *application) activity() Activity {
	now := a.Activity
	now.Disconnected = a.openConnections == 0 && a.newest != nil && !a.newest.leaving
	for q, in := range a.subscriptions {
		if a.openConnections > 0 && in.open == 0 && in.newestLost && !q.Temporary {
			now.Unsubscribed = append(now.Unsubscribed, q.ID)
		}
	}
	slices.Sort(now.Unsubscribed)
	return now
}

// Killing says that an application is about to be ended, so it will have no chance to try again
// what is unconfirmed on its present connections.
func (r *Recorder) Killing(app string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.apps[app]; a != nil {
		a.lives++
	}
}
