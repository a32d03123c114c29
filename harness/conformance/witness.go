package conformance

import (
	"cmp"
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// onChannel gives each question a channel of its own, because a refusal closes it.
func (t *trial) onChannel(use func(*amqp.Channel) error) error {
	channel, err := t.witness.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return use(channel)
}

// declare makes a durable queue. It fails if one exists with other properties.
func (t *trial) declare(queue string, arguments amqp.Table) {
	t.must(t.onChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(queue, true, false, false, false, arguments)
		return err
	}))
}

func (t *trial) delete(queue string) error {
	return t.onChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(queue, false, false, false)
		return err
	})
}

func (t *trial) inspect(queue string) (state amqp.Queue, err error) {
	err = t.onChannel(func(channel *amqp.Channel) error {
		state, err = channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	return state, err
}

// useFixedQueues gives the trial `publisher` and `task_queue` to itself. Neither exists yet.
func (t *trial) useFixedQueues() {
	t.fixedQueues.Lock()
	t.afterwards(func() {
		defer t.fixedQueues.Unlock()
		_, _ = t.delete(contract.PublishQueue), t.delete(contract.TaskQueue)
	})
}

func (t *trial) awaitReady(queue string, count int) {
	t.await(fmt.Sprintf("%d messages ready in %s", count, queue), func(context.Context) error {
		state, err := t.inspect(queue)
		return cmp.Or(err, unless(state.Messages == count, "there are %d", state.Messages))
	})
}

// take empties a queue, which must hold exactly count messages.
func (t *trial) take(queue string, count int) (messages []amqp.Delivery) {
	t.must(t.onChannel(func(channel *amqp.Channel) error {
		for len(messages) <= count {
			message, found, err := channel.Get(queue, true)
			if !found {
				return err
			}
			messages = append(messages, message)
		}
		return nil
	}))
	t.expect(len(messages) <= count, "%s held more than %d messages", queue, count)
	t.expect(len(messages) == count, "%s held %d messages, not %d", queue, len(messages), count)
	return messages
}

// refusing are the arguments of a queue that nacks once it holds that many.
func refusing(length int) amqp.Table {
	return amqp.Table{"x-max-length": int64(length), "x-overflow": "reject-publish"}
}
