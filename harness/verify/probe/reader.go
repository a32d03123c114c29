package probe

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

const (
	// Until the drain a reader finishes one message in so many, so that a backlog stays.
	readShare = 4
	prefetch  = 20
	// triesUnderFault bounds reconnecting, because each lost subscription counts towards a delivery limit.
	triesUnderFault = 2
)

// reader reads all the queues of one virtual host on one connection, through the first node that is up.
type reader struct {
	*Traffic
	name          string
	vhost         *vhost
	subscriptions atomic.Int64
}

func (r *reader) run(ctx context.Context) {
	r.persist(ctx, func() bool {
		for _, via := range r.taps {
			if connection, hangUp, err := r.dial(ctx, via, r.vhost, r.name); err == nil {
				defer hangUp()
				r.readOn(ctx, connection)
				return true
			}
		}
		return false
	})
}

// persist repeats something until ctx ends. While the fault lasts, it makes only a few tries that count.
func (r *reader) persist(ctx context.Context, try func() (counts bool)) {
	for tries := 0; ctx.Err() == nil; pause(ctx, retryPause) {
		if (tries < triesUnderFault || r.now() != during) && try() {
			tries++
		}
	}
}

func (r *reader) readOn(ctx context.Context, connection *amqp.Connection) {
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	for _, q := range r.vhost.queues {
		reading.Go(func() {
			r.persist(ctx, func() bool {
				r.logf("%s on %s: %v", r.name, q.ID, r.subscribe(ctx, connection, q))
				return true
			})
		})
	}
	r.logf("%s: the connection closed: %v", r.name, <-connection.NotifyClose(make(chan *amqp.Error, 1)))
	cancel()
	reading.Wait()
}

func (r *reader) subscribe(ctx context.Context, connection *amqp.Connection, q *Queue) error {
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	var arguments amqp.Table
	if q.Settings.Type == topology.Stream {
		arguments = amqp.Table{"x-stream-offset": "first"}
	}
	line := history.Event{Type: history.Consume, Client: r.name, Chan: fmt.Sprint(r.subscriptions.Add(1)), Queue: q.ID}
	r.record(line)
	q.position.Store(0)
	deliveries, err := channel.Consume(q.Declared.Name, "", false, false, false, false, arguments)
	if err != nil {
		return err
	}
	q.channel.Store(channel)
	for delivery := range deliveries {
		delivered := line
		delivered.Type, delivered.ID, delivered.Redelivered, delivered.Sum = history.Deliver, delivery.MessageId, &delivery.Redelivered, sum(delivery.Body)
		r.record(delivered)
		q.delivered.Add(1)
		for !r.draining.Load() && (q.finished.Load()+1)*readShare > q.owed() && !channel.IsClosed() && ctx.Err() == nil {
			pause(ctx, 50*time.Millisecond)
		}
		if channel.IsClosed() || ctx.Err() != nil {
			break
		}
		line.Type, line.ID = history.Ack, delivery.MessageId
		r.record(line)
		q.finished.Add(1)
		if offset, inStream := delivery.Headers["x-stream-offset"].(int64); inStream {
			q.position.Store(offset + 1)
		}
		if err := delivery.Ack(false); err != nil {
			return err
		}
	}
	return errors.New("the subscription ended")
}
