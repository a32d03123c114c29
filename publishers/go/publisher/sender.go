package publisher

import (
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

const (
	// tick is how often a sender looks again when only time holds it back.
	tick = 5 * time.Millisecond
	// sweepInterval is how often confirms are looked for behind the oldest unanswered attempt.
	sweepInterval = 50 * time.Millisecond
)

// sender publishes from an outbox on one channel. Its attempts end with it, so that no answer
// can count on another channel.
type sender struct {
	outbox    *Outbox
	events    *Events
	channel   *amqp.Channel
	chanField string

	sent     chan []attempt
	returns  <-chan amqp.Return
	inFlight []attempt
	returned map[attemptKey]bool
}

type attempt struct {
	message *Message
	// NotifyPublish can report a nack as an ack, so each attempt has its own confirmation.
	// It is nil if the library refused to send.
	confirmation *amqp.DeferredConfirmation
}

type attemptKey struct {
	id  string
	try int
}

// Attach publishes on a channel until it closes. Call wait, which gives the reason, before
// attaching another.
func (o *Outbox) Attach(channel *amqp.Channel) (wait func() error, err error) {
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	if err := channel.Confirm(false); err != nil {
		return nil, err
	}
	s := &sender{
		outbox: o, events: o.events, channel: channel, chanField: o.events.NewChan(),
		sent: make(chan []attempt, 64), returned: map[attemptKey]bool{},
		// The library drops a return that is not taken in time, so there is room for a full window.
		returns: channel.NotifyReturn(make(chan amqp.Return, contract.MaxWindow)),
	}
	ended := make(chan error, 1)
	go func() { ended <- s.run(closed) }()
	return func() error { return <-ended }, nil
}

func (s *sender) run(closed <-chan *amqp.Error) error {
	collected := make(chan struct{})
	go func() {
		s.collect()
		close(collected)
	}()
	defer func() {
		close(s.sent)
		<-collected
	}()

	for !s.channel.IsClosed() {
		batch, timed := s.outbox.take()
		if len(batch) > 0 {
			s.send(batch)
		}
		var later <-chan time.Time
		if timed {
			later = time.After(tick)
		}
		select {
		case <-s.outbox.wake:
		case <-later:
		case reason := <-closed:
			if reason != nil {
				return reason
			}
		}
	}
	return CloseReason(closed)
}

func (s *sender) send(batch []*Message) {
	for _, message := range batch {
		cause := ""
		if message.Cause != "" {
			cause = Field("cause", message.Cause)
		}
		s.events.Record("publish", s.chanField, message.idField, TryField(message.Try), message.Route.fields, SumField(message.Body), cause)
	}
	s.events.Flush()
	for i := 1; i < len(batch); i++ {
		if batch[i].overtakes {
			batch[i-1], batch[i] = batch[i], batch[i-1]
		}
	}
	attempts := make([]attempt, len(batch))
	for i, message := range batch {
		confirmation, err := s.channel.PublishWithDeferredConfirm(message.Route.Exchange, message.Route.Key, message.Mandatory, false, message.publishing())
		if err != nil {
			_ = s.channel.Close() // no later message may pass this one on the same channel
		}
		attempts[i] = attempt{message, confirmation}
	}
	s.sent <- attempts
}

// collect records the broker's answers until the channel has closed.
func (s *sender) collect() {
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	for {
		var oldest <-chan struct{}
		if len(s.inFlight) > 0 && s.inFlight[0].confirmation != nil {
			oldest = s.inFlight[0].confirmation.Done()
		}
		select {
		case attempts, open := <-s.sent:
			if !open {
				s.settle(s.inFlight)
				return
			}
			s.inFlight = append(s.inFlight, attempts...)
		case <-oldest:
			count := slices.IndexFunc(s.inFlight, func(a attempt) bool { return !a.ended() })
			if count < 0 {
				count = len(s.inFlight)
			}
			s.settle(s.inFlight[:count])
			s.inFlight = s.inFlight[count:]
		case <-sweep.C:
			var ended []attempt
			s.inFlight = slices.DeleteFunc(s.inFlight, func(a attempt) bool {
				if !a.ended() {
					return false
				}
				ended = append(ended, a)
				return true
			})
			s.settle(ended)
		}
	}
}

func (a attempt) ended() bool {
	if a.confirmation == nil {
		return false
	}
	select {
	case <-a.confirmation.Done():
		return true
	default:
		return false
	}
}

func (s *sender) settle(attempts []attempt) {
	// The library hands over a return before its confirm, so every return of these attempts is here.
	for len(s.returns) > 0 {
		message := <-s.returns
		try, _ := Integer(message.Headers[TryHeader])
		s.returned[attemptKey{message.MessageId, try}] = true
		s.events.Record("return", s.chanField, Field("id", message.MessageId), TryField(try))
	}
	if len(attempts) == 0 {
		return
	}
	outcomes := make([]error, len(attempts))
	for i, a := range attempts {
		outcomes[i] = s.record(a)
	}
	s.outbox.change(func() {
		for i, a := range attempts {
			s.outbox.settle(a.message, outcomes[i])
		}
	})
}

func (s *sender) record(a attempt) error {
	message, try := a.message, TryField(a.message.Try)
	switch {
	case a.confirmation != nil && a.confirmation.Acked():
		if !message.Unpromised {
			s.events.Record("confirm", s.chanField, message.idField, try)
		}
		if key := (attemptKey{message.ID, message.Try}); s.returned[key] {
			delete(s.returned, key)
			return errReturned
		}
		return nil
	case !s.channel.IsClosed(): // the library reports a closed channel as a nack too
		s.events.Record("nack", s.chanField, message.idField, try)
		return errNacked
	case message.careless:
		s.events.Record("confirm", s.chanField, message.idField, try, `,"assumed":true`)
	}
	return errUnanswered
}
