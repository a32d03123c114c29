package recorder

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stoat-harness/stoat/harness/wire"
)

const (
	loggingIn = "connecting"
	// connectionForced is how a node that stops, or is in maintenance, sends clients elsewhere.
	connectionForced = 320
	leastFrameMax    = 8192
)

// Refusal is something that the broker refused an application, and has not agreed to since.
type Refusal struct {
	App string
	// Subject is what was asked, such as `declaring the queue "orders"`, and Answer is the broker's own text.
	Subject, Answer string
	// OnceAccepted says that the same was agreed to earlier in the run.
	OnceAccepted bool
}

// Refusals lists refused connections, declarations, bindings and subscriptions, by application.
func (r *Recorder) Refusals() (all []Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.apps)) {
		refused := r.apps[name].refused
		for _, subject := range slices.Sorted(maps.Keys(refused)) {
			all = append(all, refused[subject])
		}
	}
	return all
}

func (a *application) accept(subject string) {
	a.accepted[subject] = true
	delete(a.refused, subject)
}

func (a *application) refuse(subject, answer string) {
	a.refused[subject] = Refusal{App: a.Name, Subject: subject, Answer: answer, OnceAccepted: a.accepted[subject]}
}

// closure is the arguments of a connection.close or a channel.close.
type closure struct {
	code   uint16
	text   string
	failed wire.Method
}

func readClose(d wire.Decoder) closure {
	return closure{d.Short(), string(d.ShortString()), wire.Method(d.Long())}
}

func (c *connection) closedByBroker(d wire.Decoder) {
	why := readClose(d)
	if !c.opened && why.code != connectionForced {
		c.app.refuse(loggingIn, why.text)
	}
	for _, ch := range c.channels {
		ch.noteRefusal(why)
	}
}

// noteWordlessRefusal is for a broker that dislikes a client's tuning, and only hangs up. One such end may be a fault's.
func (c *connection) noteWordlessRefusal() {
	if !c.tuned || c.opened || c.leaving || c.dismissed {
		return
	}
	if c.app.turnedAway++; c.app.turnedAway > 1 {
		answer := "the broker hangs up after connection.tune-ok, and its log says why"
		if c.frameMax > 0 && c.frameMax < leastFrameMax {
			answer = fmt.Sprintf("the broker hangs up on a frame_max of %d; from RabbitMQ 4.1 the least is %d", c.frameMax, leastFrameMax)
		}
		c.app.refuse(loggingIn, answer)
	}
}

// noteRefusal relies on each answer with a subject being numbered right after its request.
func (ch *channel) noteRefusal(why closure) {
	if len(ch.requests) > 0 && ch.requests[0].subject != "" && ch.requests[0].answer == why.failed+1 {
		ch.app.refuse(ch.requests[0].subject, why.text)
	}
}
