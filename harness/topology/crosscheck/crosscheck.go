// Package crosscheck compares the routing model with what a real broker does.
package crosscheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/topology"
)

// Result is the outcome of a comparison. It shows something only if Copies is above 0.
type Result struct {
	Messages   int
	Copies     int // the messages that the broker put in queues
	Mismatches []Mismatch
}

// Mismatch is a message that the broker and the model route differently.
type Mismatch struct {
	Message       topology.Message
	Model, Broker []string // a queue stands once for each copy
}

func (m Mismatch) String() string {
	return fmt.Sprintf("exchange %q, key %q, headers %#v: the model says %q, the broker %q",
		m.Message.Exchange, m.Message.Key, m.Message.Headers, m.Model, m.Broker)
}

// Routing publishes the messages, empties every queue and compares where each message went with
// the model. The definitions hold one virtual host and are already loaded, url leads to that
// virtual host, and its queues are empty classic or quorum queues that nobody else uses.
func Routing(ctx context.Context, url string, definitions topology.Definitions, messages []topology.Message) (Result, error) {
	conn, err := amqp.Dial(url)
	if err != nil {
		return Result{}, fmt.Errorf("connecting to compare the routing: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	channel, err := conn.Channel()
	if err != nil {
		return Result{}, err
	}
	if err := publish(ctx, channel, messages); err != nil {
		return Result{}, fmt.Errorf("publishing to compare the routing: %w", err)
	}
	arrived := make([][]string, len(messages))
	for _, queue := range definitions.Queues {
		if err := collect(channel, queue.Name, arrived); err != nil {
			return Result{}, fmt.Errorf("reading queue %q: %w", queue.Name, err)
		}
	}
	model, result := topology.NewModel(definitions), Result{Messages: len(messages)}
	for i, message := range messages {
		owed, err := model.Route(message)
		if err != nil {
			return Result{}, err
		}
		result.Copies += len(arrived[i])
		if slices.Sort(arrived[i]); !slices.Equal(owed, arrived[i]) {
			result.Mismatches = append(result.Mismatches, Mismatch{message, owed, arrived[i]})
		}
	}
	return result, nil
}

func publish(ctx context.Context, channel *amqp.Channel, messages []topology.Message) (err error) {
	if err := channel.Confirm(false); err != nil {
		return err
	}
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, message := range messages {
		confirms[i], err = channel.PublishWithDeferredConfirmWithContext(ctx, message.Exchange, message.Key, false, false,
			amqp.Publishing{Headers: amqp.Table(message.Headers), Body: []byte(strconv.Itoa(i))})
		if err != nil {
			return err
		}
	}
	for i, confirm := range confirms {
		if confirmed, err := confirm.WaitContext(ctx); !confirmed {
			return errors.Join(fmt.Errorf("the message to exchange %q with key %q was not confirmed", messages[i].Exchange, messages[i].Key), err)
		}
	}
	return nil
}

func collect(channel *amqp.Channel, queue string, arrived [][]string) error {
	for {
		delivery, ok, err := channel.Get(queue, true)
		if !ok {
			return err
		}
		i, err := strconv.Atoi(string(delivery.Body))
		if err != nil || i < 0 || i >= len(arrived) {
			return errors.New("it holds a message that this comparison did not publish")
		}
		arrived[i] = append(arrived[i], queue)
	}
}
