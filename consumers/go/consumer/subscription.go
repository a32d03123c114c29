package consumer

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
	"github.com/stoat-harness/stoat/publishers/go/publisher"
)

const (
	consumerTag  = "stoat"
	offsetHeader = "x-stream-offset"
)

// subscription reads one queue, on one channel after another, and feeds a worker.
type subscription struct {
	program *publisher.Program
	order   contract.Subscription
	worker  *worker

	cancel     context.CancelFunc
	ended      chan struct{}
	subscribed atomic.Bool
	nextOffset any
}

// delivery is a message together with the only channel on which it can be settled.
type delivery struct {
	amqp.Delivery
	channel *amqp.Channel
	fields  string // chan, queue and id

	ackedFirst bool
}

func subscribe(program *publisher.Program, order contract.Subscription) *subscription {
	ctx, cancel := context.WithCancel(context.Background())
	s := &subscription{
		program: program, order: order, worker: newWorker(program, order),
		cancel: cancel, ended: make(chan struct{}), nextOffset: "first",
	}
	go s.worker.run(s.ended)
	go func() {
		program.Link.Keep(ctx, "consuming", func(channel *amqp.Channel) error { return s.read(ctx, channel) })
		s.worker.finishAll()
		close(s.ended)
	}()
	return s
}

// end returns when what was held is finished and the channel is closed.
func (s *subscription) end() {
	s.cancel()
	<-s.ended
}

func (s *subscription) read(ctx context.Context, channel *amqp.Channel) error {
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	if s.order.Declare {
		s.program.Link.ForgetQueue(s.order.Queue)
		if err := s.program.Link.EnsureQueue(ctx, s.order.Queue); err != nil {
			return err
		}
	}
	if err := channel.Qos(s.order.Prefetch, 0, false); err != nil {
		return err
	}
	arguments := publisher.Table(s.order.Arguments)
	if s.order.Stream {
		arguments[offsetHeader] = s.nextOffset
	}
	chanField, queueField := s.program.Events.NewChan(), publisher.Field("queue", s.order.Queue)
	s.program.Events.Record("consume", chanField, queueField)
	s.program.Events.Flush()
	deliveries, err := channel.Consume(s.order.Queue, consumerTag, s.order.AutoAck, false, false, false, arguments)
	if err != nil {
		return err
	}
	// A consumer publishes on the channel that it reads, as direct reply-to demands.
	waitForOutbox, err := s.program.Outbox.Attach(channel)
	if err != nil {
		return err
	}
	defer func() {
		_ = channel.Close()
		_ = waitForOutbox()
		s.worker.dropOrphans()
	}()
	s.subscribed.Store(true)
	stop := context.AfterFunc(ctx, func() { _ = channel.Cancel(consumerTag, false) }) // a failure ends deliveries too
	defer stop()
	for message := range deliveries {
		s.receive(&delivery{Delivery: message, channel: channel}, chanField, queueField)
	}
	s.subscribed.Store(false)

	if channel.IsClosed() {
		return publisher.CloseReason(closed)
	}
	if ctx.Err() == nil {
		return errors.New("the broker cancelled the subscription")
	}
	s.worker.finishAll()
	return nil
}

func (s *subscription) receive(d *delivery, chanField, queueField string) {
	if name := s.program.Settings.Name; s.order.Caller {
		d.MessageId = d.CorrelationId
		if serial := strings.LastIndexByte(d.MessageId, '-'); d.MessageId[:max(serial, 0)] != name {
			queueField = publisher.Field("queue", s.order.Queue+" at "+name)
		}
	}
	d.MessageId = cmp.Or(d.MessageId, "unidentified")
	d.fields = chanField + queueField + publisher.Field("id", d.MessageId)
	redelivered, try := `,"redelivered":false`, ""
	if d.Redelivered {
		redelivered = `,"redelivered":true`
	}
	if number, ok := publisher.Integer(d.Headers[publisher.TryHeader]); ok {
		try = publisher.TryField(number)
	}
	if offset, ok := publisher.Integer(d.Headers[offsetHeader]); ok {
		s.nextOffset = int64(offset + 1)
	}
	s.program.Events.Record("deliver", d.fields, try, redelivered, publisher.SumField(d.Body))
	s.worker.change(func() { s.worker.waiting = append(s.worker.waiting, d) })
}
