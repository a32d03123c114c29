package interop

import (
	"context"
	"time"

	"github.com/stoat-harness/stoat/harness/wire"
)

// The reasons for which the broker dead-letters a message.
const (
	rejected = "rejected"
	expired  = "expired"
)

// route is a fanout exchange that gives every receiver a copy in a queue of its own.
type route struct {
	exchange string
	queues   string // what their names start with
	// death, if set, is why the message is first dead-lettered from a queue that has the exchange's name.
	death string
}

func (r route) queue(receiver string) string { return r.queues + "." + receiver }

const (
	passive = 1 << iota
	durable
)

func (c *connection) declare(r route, receivers []string) error {
	last := r.exchange
	if r.death != "" {
		last = r.queues
		arguments := wire.Table{{Name: "x-dead-letter-exchange", Value: last}}
		if r.death == expired {
			arguments = append(arguments, wire.Field{Name: "x-message-ttl", Value: int32(0)})
		}
		if err := c.feed(r.exchange, r.exchange, arguments); err != nil {
			return err
		}
	}
	for _, receiver := range receivers {
		if err := c.feed(last, r.queue(receiver), nil); err != nil {
			return err
		}
	}
	return nil
}

// feed declares a fanout exchange and a queue that is bound to it.
func (c *connection) feed(exchange, queue string, arguments wire.Table) error {
	_, err := c.call(wire.NewMethod(wire.ExchangeDeclare).Short(0).ShortString(exchange).ShortString("fanout").Octet(0).Table(nil), wire.ExchangeDeclareOk)
	if err == nil {
		_, err = c.call(wire.NewMethod(wire.QueueDeclare).Short(0).ShortString(queue).Octet(durable).Table(arguments), wire.QueueDeclareOk)
	}
	if err == nil {
		_, err = c.call(wire.NewMethod(wire.QueueBind).Short(0).ShortString(queue).ShortString(exchange).ShortString("").Octet(0).Table(nil), wire.QueueBindOk)
	}
	return err
}

// clear removes what a sender or a receiver that failed has left, so that no case meets another's message.
func (c *connection) clear(r route, receivers []string) error {
	var queues []string
	if r.death != "" {
		queues = append(queues, r.exchange)
	}
	for _, receiver := range receivers {
		queues = append(queues, r.queue(receiver))
	}
	for _, queue := range queues {
		// On 4.2.5 a classic queue crashes after thousands of purges, so an empty one is spared.
		holds, err := c.holdsMessage(queue)
		if holds {
			_, err = c.call(wire.NewMethod(wire.QueuePurge).Short(0).ShortString(queue).Octet(0), wire.QueuePurgeOk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) holdsMessage(queue string) (bool, error) {
	frame, err := c.call(wire.NewMethod(wire.QueueDeclare).Short(0).ShortString(queue).Octet(passive).Table(nil), wire.QueueDeclareOk)
	if err != nil {
		return false, err
	}
	arguments := frame.Arguments()
	arguments.ShortString()
	return arguments.Long() > 0, nil
}

// follow sees a message that was sent to the end of its route, and says whether every receiver has its copy.
func (c *connection) follow(ctx context.Context, r route, receivers []string) (arrived bool, err error) {
	if r.death == rejected {
		if arrived, err = c.awaitMessage(ctx, r.exchange); !arrived {
			return false, err
		}
		d, err := c.get(r.exchange)
		if err == nil {
			err = c.reject(d)
		}
		if err != nil {
			return false, err
		}
	}
	for _, receiver := range receivers {
		if arrived, err = c.awaitMessage(ctx, r.queue(receiver)); !arrived {
			return false, err
		}
	}
	return true, nil
}

func (c *connection) awaitMessage(ctx context.Context, queue string) (arrived bool, err error) {
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if arrived, err = c.holdsMessage(queue); arrived || err != nil {
			return arrived, err
		}
	}
	return false, context.Cause(ctx)
}
