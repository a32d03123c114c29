package consumer

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
	"github.com/stoat-harness/stoat/publishers/go/publisher"
)

// The ways to settle a delivery, by the names of their events.
const (
	ack     = "ack"
	reject  = "reject"
	requeue = "requeue"
)

// finisher prints deliveries, passes them on and settles them.
type finisher struct {
	program  *publisher.Program
	order    contract.Subscription
	route    *publisher.Route
	finished int
	sent     int
}

func newFinisher(program *publisher.Program, order contract.Subscription) *finisher {
	f := &finisher{program: program, order: order}
	if order.Forward != nil {
		f.route = publisher.NewRoute(order.Forward.Route)
	}
	return f
}

// orphaned says whether the broker has taken a delivery back. It never does that with auto-ack,
// and a stream is resumed behind what was delivered.
func (f *finisher) orphaned(d *delivery) bool {
	return d.channel.IsClosed() && !f.order.AutoAck && !f.order.Stream && !d.ackedFirst
}

// begin comes before the work.
func (f *finisher) begin(batch []*delivery) {
	if f.order.Forward != nil && f.order.Forward.AckFirst {
		f.settle(batch, slices.Repeat([]string{ack}, len(batch)))
		for _, d := range batch {
			d.ackedFirst = !f.orphaned(d)
		}
	}
}

// finish comes after the work.
func (f *finisher) finish(batch []*delivery) {
	batch = slices.DeleteFunc(batch, f.orphaned)
	verdicts := make([]string, len(batch))
	for i, d := range batch {
		verdicts[i] = f.judge(d)
		if f.order.Print {
			if _, err := os.Stdout.Write(append(slices.Clip(d.Body), '\n')); err != nil {
				log.Fatalf("cannot print: %v", err) // what was not printed must not be acknowledged
			}
		}
	}
	f.passOn(batch, verdicts)
	f.settle(batch, verdicts)
}

func (f *finisher) judge(d *delivery) string {
	f.finished++
	every := func(n int) bool { return n > 0 && f.finished%n == 0 }
	_, poisoned := d.Headers[f.order.Poison]
	switch {
	case poisoned && f.order.Poison != "", every(f.order.RequeueEvery):
		return requeue
	case every(f.order.RejectEvery), f.order.RejectUntil > 0 && f.rejections(d) < f.order.RejectUntil:
		return reject
	}
	return ack
}

func (f *finisher) rejections(d *delivery) int {
	deaths, _ := d.Headers["x-death"].([]any)
	for _, entry := range deaths {
		if death, _ := entry.(amqp.Table); death["queue"] == f.order.Queue && death["reason"] == "rejected" {
			count, _ := publisher.Integer(death["count"])
			return count
		}
	}
	return 0
}

// passOn publishes what follows from each finished delivery, and hands back those without a confirm.
func (f *finisher) passOn(batch []*delivery, verdicts []string) {
	var messages []*publisher.Message
	var places []int
	for i, d := range batch {
		if verdicts[i] != ack {
			continue
		}
		if message := f.sequel(d); message != nil {
			messages, places = append(messages, message), append(places, i)
		}
	}
	if len(messages) == 0 {
		return
	}
	for i, err := range f.program.Outbox.SendOnce(context.Background(), messages...) {
		if err != nil {
			verdicts[places[i]] = requeue
		}
	}
}

func (f *finisher) sequel(d *delivery) *publisher.Message {
	forward := f.order.Forward
	if forward == nil && (!f.order.Reply || d.ReplyTo == "") {
		return nil
	}
	message := &publisher.Message{Route: f.route, ID: d.MessageId, Try: f.order.FirstTry + f.sent, Body: d.Body, Mandatory: true}
	f.sent++
	if forward == nil {
		queue := d.ReplyTo
		if strings.HasPrefix(queue, contract.DirectReplyTo+".") {
			queue, message.Mandatory, message.Unpromised = contract.DirectReplyTo, false, true
		}
		message.Route = publisher.NewRoute(contract.Route{Key: d.ReplyTo, Queues: []string{queue}})
		message.CorrelationID = d.CorrelationId
	} else if forward.NewID {
		message.ID, message.Try, message.Cause = "", 1, d.MessageId
	}
	return message
}

func (f *finisher) settle(batch []*delivery, verdicts []string) {
	var recorded []int
	for i, d := range batch {
		if !d.ackedFirst && !f.orphaned(d) {
			f.program.Events.Record(verdicts[i], d.fields)
			recorded = append(recorded, i)
		}
	}
	f.program.Events.Flush()
	if f.order.AutoAck {
		return
	}
	// Deliveries are settled in their order, so one frame serves a run of them. It fails only with
	// its channel, and then the broker delivers them again.
	for _, i := range recorded {
		if i+1 < len(batch) && batch[i+1].channel == batch[i].channel && verdicts[i+1] == verdicts[i] {
			continue
		}
		if verdicts[i] == ack {
			_ = batch[i].Ack(true)
		} else {
			_ = batch[i].Nack(true, verdicts[i] == requeue)
		}
	}
}
