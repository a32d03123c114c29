package recorder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

// QueueID is a queue's name in the history: its own in the default virtual host, and "vhost/name" elsewhere.
// Slashes in either never make two queues share one.
func QueueID(vhost, name string) string {
	switch {
	case vhost != topology.DefaultVhost:
		return strings.NewReplacer("%", "%25", "/", "%2F").Replace(vhost) + "/" + name
	case strings.Contains(name, "/"):
		return "//" + name
	}
	return name
}

// Queue is a queue that recorded messages went to, or may be dead-lettered to.
type Queue struct {
	ID, Vhost, Name string
	Settings        topology.Settings
	// Temporary marks an exclusive, auto-delete or server-named queue. It is meant to vanish with its
	// consumer, so it is left out of the history, and a verdict should say so.
	Temporary bool
	Consumers int  // subscriptions that are open now
	Read      bool // it has had a subscription or a basic.get
	// Of the recorded messages, Owed were confirmed or assumed to be, and Finished were acknowledged or rejected.
	Owed, Delivered, Finished int
}

type queue struct {
	Queue
	owner      *connection // of an exclusive queue
	autoDelete bool
	fed        bool
	unbinding  race // a message in it may miss this queue

	deadLetters     []string // where all of its messages would go; nil before the first
	deadLettersVary bool
	keepsSome       bool // some message's dead letter reaches a queue
}

// Queues lists the queues that have been in use so far. Each that is not temporary needs a `drained` line.
func (r *Recorder) Queues() []Queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	var queues []Queue
	for _, q := range r.routes.used() {
		queues = append(queues, q.Queue)
	}
	return queues
}

func (q *queue) noteDeadLetters(targets []string, routed bool) {
	q.keepsSome = q.keepsSome || routed
	if q.deadLetters == nil {
		q.deadLetters = targets
	} else if !slices.Equal(q.deadLetters, targets) {
		q.deadLettersVary = true
		q.deadLetters = slices.DeleteFunc(q.deadLetters, func(id string) bool { return !slices.Contains(targets, id) })
	}
}

func (r *Recorder) rulesOf(q *queue) history.Event {
	s := q.Settings
	event := history.Event{
		Type: history.Queue, Queue: q.ID, MayRepeat: s.Type == topology.Stream, ByPriority: s.ByPriority,
		Expires: s.MessageTTL != nil && *s.MessageTTL <= r.milliseconds(), MaxLength: s.Capacity(r.routes.largestBody(q)),
	}
	if len(q.deadLetters) > 0 {
		event.DeadLetter = q.deadLetters
	}
	if s.DeliveryLimit != nil {
		event.DeliveryLimit = new(int(*s.DeliveryLimit))
	}
	return event
}

func (r *Recorder) writeRules(q *queue) {
	if q.Temporary {
		return
	}
	r.write(r.rulesOf(q))
	if q.deadLettersVary {
		r.write(history.Event{Type: history.Note, Text: fmt.Sprintf(
			"queue %q dead-letters to different queues by key or header, so its dead letters are owed only to those that get them all", q.ID)})
	}
}
