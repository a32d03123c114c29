package recorder

import (
	"github.com/cespare/xxhash/v2"

	"github.com/stoat-harness/stoat/harness/wire"
)

// connection follows one connection's frames. All of its state is under the recorder's lock.
type connection struct {
	*Recorder
	app      *application
	life     int // of the application, when it connected
	vhost    string
	frameMax uint32
	channels map[uint16]*channel

	exclusive []string // the queues that go when it does
	tuned     bool
	opened    bool
	leaving   bool // the client has asked to close, or has simply gone
	dismissed bool // the broker has asked to close
	ended     bool
}

// channel follows one channel from its channel.open.
type channel struct {
	*connection
	id       string
	requests []request
	closing  bool // at the client's wish

	lastQueue string // what an empty queue name stands for
	publisher
	consumer
}

// request is a synchronous method that awaits its answer. The broker answers in order.
type request struct {
	answer wire.Method
	done   func(answer wire.Decoder)
	races  []*race // those that are open until the answer
	// subject names one whose refusal is worth reporting.
	subject string
}

func (r request) countInRaces(step int) {
	for _, race := range r.races {
		race.unanswered += step
	}
}

// content follows the frames of one message's body.
type content struct {
	remaining uint64
	digest    xxhash.Digest
}

func (c *content) begin(size uint64) {
	c.remaining = size
	c.digest.Reset()
}

func (c *content) add(part []byte) {
	c.remaining -= min(c.remaining, uint64(len(part)))
	_, _ = c.digest.Write(part)
}

func (c *connection) FromClient(out []byte, frame wire.Frame) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch ch, method := c.channels[frame.Channel()], frame.Method(); {
	case frame.Channel() == 0:
		c.clientControl(method, frame.Arguments())
	case method == wire.ChannelOpen:
		c.endChannel(frame.Channel())
		c.channels[frame.Channel()] = &channel{connection: c, id: c.newChan()}
	case ch == nil:
	case method == wire.ChannelCloseOk:
		c.endChannel(frame.Channel())
	case frame.Type() == wire.HeaderFrame:
		return ch.publishHeader(out, frame)
	case frame.Type() == wire.BodyFrame:
		ch.publishBody(frame.Payload())
	default:
		ch.clientMethod(method, frame.Arguments())
	}
	return append(out, frame...)
}

func (c *connection) FromBroker(out []byte, frame wire.Frame) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch ch, method := c.channels[frame.Channel()], frame.Method(); {
	case frame.Type() == wire.HeaderFrame:
		return c.untag(out, ch, frame)
	case method == wire.ConnectionOpenOk && !c.opened:
		c.opened = true
		c.app.connected(c)
	case method == wire.ConnectionClose:
		c.dismissed = true
		c.closedByBroker(frame.Arguments())
	case method == wire.ConnectionCloseOk:
		c.end()
	case ch == nil:
	case method == wire.ChannelCloseOk && ch.closing: // after crossed closes, the number may be a new channel's by now
		c.endChannel(frame.Channel())
	case frame.Type() == wire.BodyFrame:
		ch.arrivalBody(frame.Payload())
	default:
		ch.brokerMethod(method, frame.Arguments())
	}
	return append(out, frame...)
}

func (c *connection) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flush()
}

func (c *connection) Close(hungUp bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaving = c.leaving || hungUp && !c.dismissed
	c.noteWordlessRefusal()
	c.end()
	c.flush()
}

func (c *connection) clientControl(method wire.Method, arguments wire.Decoder) {
	switch method {
	case wire.ConnectionTuneOk:
		arguments.Short()
		c.frameMax, c.tuned = arguments.Long(), true
	case wire.ConnectionOpen:
		c.vhost = string(arguments.ShortString())
	case wire.ConnectionClose:
		// Libraries also close with an error code of their own, as when heartbeats stop.
		code := arguments.Short()
		c.leaving = code == 200 || code == 0
	}
}

func (c *connection) end() {
	if c.ended {
		return
	}
	c.ended = true
	for number := range c.channels {
		c.endChannel(number)
	}
	for _, name := range c.exclusive {
		// After a black hole, a newer connection may own the name by now.
		if q := c.routes.queue(c.vhost, name); q.owner == c {
			c.routes.model.DeleteQueue(c.vhost, name)
		}
	}
	if c.opened {
		c.app.openConnections--
	}
}

func (c *connection) endChannel(number uint16) {
	ch := c.channels[number]
	if ch == nil {
		return
	}
	delete(c.channels, number)
	for _, unanswered := range ch.requests {
		unanswered.countInRaces(-1)
	}
	ch.endPublishing()
	ch.endConsuming()
}

func (ch *channel) clientMethod(method wire.Method, arguments wire.Decoder) {
	switch method {
	case wire.BasicPublish:
		ch.publishMethod(arguments)
	case wire.BasicAck, wire.BasicNack, wire.BasicReject:
		ch.settle(method, arguments.LongLong(), arguments.Octet())
	case wire.BasicRecover, wire.BasicRecoverAsync:
		ch.settle(wire.BasicNack, 0, nackMultiple|nackRequeue)
	case wire.BasicConsume:
		ch.consume(arguments)
	case wire.BasicGet:
		ch.get(arguments)
	case wire.BasicCancel:
		ch.cancel(string(arguments.ShortString()), true)
	case wire.ConfirmSelect:
		ch.confirming = true
	case wire.TxSelect:
		ch.transactional = true
	case wire.TxCommit:
		ch.commit()
	case wire.TxRollback:
		ch.rollBack()
	case wire.ChannelClose:
		ch.closing = true
	default:
		ch.declare(method, arguments)
	}
}

func (ch *channel) brokerMethod(method wire.Method, arguments wire.Decoder) {
	switch method {
	case wire.BasicAck, wire.BasicNack:
		ch.answer(method, arguments.LongLong(), arguments.Octet()&1 != 0)
	case wire.BasicDeliver:
		ch.expectDelivery(ch.subscriptions[string(arguments.ShortString())], arguments)
	case wire.BasicReturn:
		ch.arriving = arrival{returned: true}
	case wire.BasicCancel:
		ch.cancel(string(arguments.ShortString()), false)
	case wire.ChannelClose:
		ch.noteRefusal(readClose(arguments))
	case wire.BasicGetEmpty:
		ch.answered(wire.BasicGetOk, nil)
	default:
		ch.answered(method, &arguments)
	}
}

// ask runs done when the broker answers, or at once if the client wants no answer.
func (ch *channel) ask(r request, noWait bool) {
	if noWait {
		r.done(wire.Decoder{})
		return
	}
	r.countInRaces(1)
	ch.requests = append(ch.requests, r)
}

func (ch *channel) answered(method wire.Method, arguments *wire.Decoder) {
	if len(ch.requests) == 0 || ch.requests[0].answer != method {
		return
	}
	r := ch.requests[0]
	ch.requests = ch.requests[1:]
	r.countInRaces(-1)
	if arguments != nil {
		ch.app.accept(r.subject)
		r.done(*arguments)
	}
}
