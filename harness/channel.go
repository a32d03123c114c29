package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/onsi/ginkgo/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/history"
)

// Dial connects amqp091-go through the tap until the scenario ends. What it does is not recorded.
func (r *Run) Dial(wishes ...Workload) (connection *amqp.Connection) {
	ginkgo.GinkgoHelper()
	if via := newWorkload(wishes).via; via != nil {
		r.tap.Pin(via.Name)
		defer r.tap.Pin(r.pinned)
	}
	r.Await("a connection", func(context.Context) (err error) {
		connection, err = amqp.Dial(r.uri(r.tap.Addr().String(), r.vhost))
		return err
	})
	return connection // closing the tap ends it
}

// Channel is a publisher that the scenario drives step by step. It is ready within milliseconds,
// sends nothing twice, and never connects again.
type Channel struct {
	run     *Run
	name    string
	channel *amqp.Channel
	sent    int
}

// Channel opens a Channel on a connection of its own. Use it either for Send or for Commit.
func (r *Run) Channel(wishes ...Workload) *Channel {
	ginkgo.GinkgoHelper()
	channel, err := r.Dial(wishes...).Channel()
	r.must(err)
	return &Channel{run: r, name: r.nameProcess("channel"), channel: channel}
}

// Send publishes messages, waits for the broker's answers, and returns how many were nacked.
// Answers that stop coming violate check.Liveness.
func (c *Channel) Send(target Target, messages int) (nacked int) {
	ginkgo.GinkgoHelper()
	r := c.run
	r.must(c.channel.Confirm(false))
	ids, answers := c.publish(target, messages)
	open := func() (left int) {
		for _, answer := range answers {
			if !arrived(answer) {
				left++
			}
		}
		return left
	}
	r.do("waiting for answers to "+c.name, func(ctx context.Context) error {
		ranOut, err := r.patiently(ctx, standstillLimit, open, func(ctx context.Context) error {
			for _, answer := range answers {
				if _, err := answer.WaitContext(ctx); err != nil {
					return err
				}
			}
			return nil
		})
		if c.channel.IsClosed() { // the library reports that as a nack too
			return fmt.Errorf("%s got no answers: %w", c.name, amqp.ErrClosed)
		} else if ranOut {
			r.ExpectProgress(history.Confirms, c.name, false, fmt.Sprintf("%s got no answer to %d of %d messages for %s", c.name, open(), messages, standstillLimit))
			return nil
		}
		return err
	})
	for i, id := range ids {
		switch {
		case !arrived(answers[i]):
		case answers[i].Acked():
			c.record(history.Event{Type: history.Confirm, ID: id})
		default:
			c.record(history.Event{Type: history.Nack, ID: id})
			nacked++
		}
	}
	r.step(fmt.Sprintf("%s sent %d messages to %s, and %d were nacked", c.name, messages, target, nacked))
	return nacked
}

func arrived(answer *amqp.DeferredConfirmation) bool {
	select {
	case <-answer.Done():
		return true
	default:
		return false
	}
}

// Commit publishes messages in one transaction. They count as confirmed if the broker commits it.
// A broker that refuses closes the channel.
func (c *Channel) Commit(target Target, messages int) {
	ginkgo.GinkgoHelper()
	c.run.must(c.channel.Tx())
	ids, _ := c.publish(target, messages)
	if refusal := c.channel.TxCommit(); refusal != nil {
		c.run.step(fmt.Sprintf("%s could not commit %d messages: %v", c.name, messages, refusal))
		return
	}
	for _, id := range ids {
		c.record(history.Event{Type: history.Confirm, ID: id})
	}
	c.run.step(fmt.Sprintf("%s committed %d messages to %s", c.name, messages, target))
}

func (c *Channel) publish(target Target, messages int) (ids []string, answers []*amqp.DeferredConfirmation) {
	ginkgo.GinkgoHelper()
	routes := c.run.resolve(target, 0)
	for range messages {
		route := routes[c.sent%len(routes)]
		c.sent++
		id := fmt.Sprint(c.name, "-", c.sent)
		c.record(history.Event{Type: history.Publish, ID: id, Queues: append([]string{}, route.Queues...), Priority: route.Priority, Expires: route.Expiration != ""})
		answer, err := c.channel.PublishWithDeferredConfirm(route.Exchange, route.Key, false, false, amqp.Publishing{
			MessageId: id, Body: []byte(id), DeliveryMode: amqp.Persistent,
			Headers: route.Headers, Priority: uint8(route.Priority), Expiration: route.Expiration,
		})
		c.run.must(err)
		ids, answers = append(ids, id), append(answers, answer)
	}
	return ids, answers
}

func (c *Channel) record(event history.Event) {
	event.T, event.Client, event.Chan = time.Since(c.run.history.Epoch()).Microseconds(), c.name, "c1"
	line, _ := json.Marshal(event) // an Event holds nothing that can fail to encode
	line = append(line, '\n')
	c.run.history.Append(line)
	c.run.tally.count(line)
}
