package conformance

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
)

func acknowledgesAfterWork(t *trial) {
	queue := t.backlog(20, nil)
	consumer := t.subscribe(client.Subscription{Queue: queue, Prefetch: 5, Work: time.Hour})
	t.awaitHeld(consumer, 5)
	t.awaitReady(queue, 15)
	consumer.Kill()
	t.awaitReady(queue, 20)
	delivered, acknowledged := len(t.record.of(history.Deliver)), len(t.record.of(history.Ack))
	t.expect(delivered == 5 && acknowledged == 0, "it recorded %d deliveries and %d acks, not 5 and 0", delivered, acknowledged)

	consumer = t.subscribe(client.Subscription{Queue: queue, Prefetch: 5, Work: time.Hour})
	t.awaitHeld(consumer, 5)
	t.must(consumer.Pace(t.bounded(), client.Pace{Work: time.Millisecond}))
	t.awaitFinished(queue, 20)
	t.must(consumer.Unsubscribe(t.bounded()))
	t.take(queue, 0)
	t.expectHeld(plain(queue))
}

func finishesOnUnsubscribe(t *trial) {
	queue := t.backlog(10, nil)
	consumer := t.subscribe(client.Subscription{Queue: queue, Prefetch: 4, Hold: true, Print: true})
	t.awaitHeld(consumer, 4)
	t.expect(len(t.record.of(history.Ack)) == 0, "it acknowledged during a hold")
	t.must(consumer.Unsubscribe(t.bounded()))
	t.awaitHealth(consumer, "to be idle", func(h client.Health) bool { return !h.Subscribed && h.Held == 0 })
	t.awaitReady(queue, 6)

	t.must(consumer.Subscribe(t.bounded(), client.Subscription{Queue: queue, Print: true}))
	t.awaitFinished(queue, 10)
	t.expectHeld(plain(queue))
	t.expect(len(consumer.Printed()) == 10, "it printed %q for 10 messages", consumer.Printed())
}

func resubscribes(t *trial) {
	queue := t.newQueue(nil)
	consumer := t.subscribe(client.Subscription{Queue: queue})
	t.must(t.delete(queue))
	t.awaitHealth(consumer, "to see the cancellation", func(h client.Health) bool { return !h.Subscribed })
	t.awaitMore(history.Consume, 2) // so that it has also seen a channel closed for the missing queue
	t.declare(queue, nil)
	t.stream(queue, client.Stream{Count: 10})
	t.awaitFinished(queue, 10)
}

func streams(t *trial) {
	first, second := t.newQueue(nil), t.newQueue(nil)
	publisher := t.start(client.Publisher)
	routes := []client.Route{routeTo(first), routeTo(second)}
	routes[0].Headers = map[string]any{"colour": "red"}
	t.must(publisher.Stream(t.bounded(), client.Stream{Routes: routes, Count: 7, Rate: client.Paused, Size: 200}))
	t.awaitHealth(publisher, "to wait", func(h client.Health) bool { return h.Connected && h.Streaming && h.Unconfirmed == 0 })
	t.expect(publisher.Stream(t.bounded(), client.Stream{Routes: routes}) != nil, "it took a second stream")
	t.take(first, 0)
	t.must(publisher.SetRate(t.bounded(), 100))
	t.awaitSettled(publisher)

	t.take(second, 3)
	lines := t.awaitEvents(history.Publish, 7)
	for i, message := range t.take(first, 4) {
		line, sum := lines[2*i], fmt.Sprintf("%08x", crc32.ChecksumIEEE(message.Body))
		t.expect(message.MessageId == line.ID && sum == line.Sum && slices.Equal(line.Queues, []string{first}), "%s with the sum %s has the line %+v", message.MessageId, sum, line)
		t.expect(len(message.Body) == 200 && message.DeliveryMode == amqp.Persistent, "a message has %d bytes and the delivery mode %d", len(message.Body), message.DeliveryMode)
		t.expect(message.Headers["colour"] == "red" && fmt.Sprint(message.Headers["try"]) == "1", "a message has the headers %v", message.Headers)
	}

	silence := t.tap.BlackHole(nil)
	t.must(publisher.Stream(t.bounded(), client.Stream{Routes: routes, Window: 30}))
	t.awaitHealth(publisher, "to fill its window", func(h client.Health) bool { return h.Unconfirmed == 30 })
	t.must(publisher.EndStream(t.bounded()))
	silence.Remove()
	t.awaitSettled(publisher)
	t.take(first, 15)
}

func resendsAfterNack(t *trial) {
	queue := t.newQueue(refusing(5))
	publisher := t.stream(queue, client.Stream{Count: 20})
	t.awaitEvents(history.Nack, 1)
	t.subscribe(client.Subscription{Queue: queue})
	t.awaitSettled(publisher)
	t.awaitFinished(queue, 20)
	t.expectHeld(plain(queue))

	place, tries, previous := map[string]int{}, map[string]int{}, history.Event{}
	for i, line := range t.record.of(history.Publish) {
		if tries[line.ID]++; line.Try == 1 {
			place[line.ID] = i
		}
		t.expect(line.Try == tries[line.ID], "attempt %d at %s has try %d", tries[line.ID], line.ID, line.Try)
		if line.Try == 2 {
			t.expect(previous.ID == "" || place[previous.ID] < place[line.ID], "%s was sent again before %s", previous.ID, line.ID)
			previous = line
		}
	}
}

// underLoad runs traffic, has disturb break it, and expects a history that holds.
func (t *trial) underLoad(disturb func(publisher, consumer *client.Process, queue string)) {
	queue := t.newQueue(nil)
	consumer := t.subscribe(client.Subscription{Queue: queue, Prefetch: 20})
	publisher := t.stream(queue, client.Stream{Rate: 1000, Window: 50})
	t.awaitMore(history.Ack, 100)
	disturb(publisher, consumer, queue)
	t.awaitMore(history.Confirm, 100)
	t.awaitMore(history.Ack, 100)
	t.must(publisher.EndStream(t.bounded()))
	t.awaitSettled(publisher)
	t.must(publisher.Stop(t.bounded()))

	messages := map[string]bool{}
	for _, line := range t.record.of(history.Publish) {
		messages[line.ID] = true
	}
	t.awaitFinished(queue, len(messages))
	t.expectHeld(plain(queue))
}

func survivesCuts(t *trial) {
	t.underLoad(func(*client.Process, *client.Process, string) {
		for _, point := range []tap.Point{tap.BeforePublish, tap.MidBody, tap.BeforeConfirm, tap.BeforeAck} {
			cut := t.tap.CutAt(nil, point)
			t.await("a cut "+string(point), func(context.Context) error {
				_, bit := cut.Evidence()
				return unless(bit, "no client has got there")
			})
			t.awaitMore(history.Ack, 100)
		}
	})
}

func survivesSilence(t *trial) {
	t.viaTap.Heartbeat = 2 * time.Second
	t.underLoad(func(publisher, consumer *client.Process, _ string) {
		t.tap.BlackHole(nil)
		for _, process := range []*client.Process{publisher, consumer} {
			t.awaitHealth(process, "to reconnect", func(h client.Health) bool { return h.Connections > 1 })
		}
	})
}

func writesAhead(t *trial) {
	queue := t.newQueue(nil)
	consumer, publisher := t.subscribe(client.Subscription{Queue: queue}), t.stream(queue, client.Stream{})
	t.awaitMore(history.Ack, 500)
	consumer.Kill()
	publisher.Kill()

	t.subscribe(client.Subscription{Queue: queue})
	t.await("every confirmed message to be acknowledged", func(context.Context) error {
		owed := map[string]bool{}
		for _, line := range t.record.of(history.Confirm) {
			owed[line.ID] = true
		}
		for _, line := range t.record.of(history.Ack) {
			delete(owed, line.ID)
		}
		return unless(len(owed) == 0, "%d are not", len(owed))
	})
	t.awaitReady(queue, 0) // a message that left before its line did would now show as a phantom
	t.expectHeld(plain(queue))
}
