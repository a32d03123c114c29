package conformance

import (
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
)

func losesWithoutRetry(t *trial) {
	queue := t.newQueue(nil)
	t.tap.CutAt(nil, tap.BeforePublish)
	t.awaitSettled(t.stream(queue, client.Stream{Count: 30, Window: 10, NoRetry: true}))
	t.subscribe(client.Subscription{Queue: queue})
	t.awaitFinished(queue, 20)
	t.expectViolated(check.NoLoss, 10, plain(queue))
}

func reorders(t *trial) {
	queue := t.newQueue(nil)
	t.subscribe(client.Subscription{Queue: queue})
	t.stream(queue, client.Stream{Count: 21, Rate: 200, Reorder: true})
	t.awaitFinished(queue, 21)
	t.expectViolated(check.Order, 10, plain(queue))
}

func losesWithAutoAck(t *trial) {
	queue := t.backlog(10, nil)
	consumer := t.subscribe(client.Subscription{Queue: queue, AutoAck: true, Hold: true})
	t.awaitHeld(consumer, 10)
	consumer.Kill()
	t.take(queue, 0)
	t.expectViolated(check.NoLoss, 10, plain(queue))
}

func recordsRouteFields(t *trial) {
	queue := t.newQueue(nil)
	route := routeTo(queue)
	route.Priority, route.Expiration = 3, "600000"
	publisher := t.start(client.Publisher)
	t.must(publisher.Stream(t.bounded(), client.Stream{Routes: []client.Route{route, {Key: queue + "-missing"}}, Count: 2, Mandatory: true, Transient: true}))
	t.awaitSettled(publisher)
	message := t.take(queue, 1)[0]
	t.expect(message.Priority == 3 && message.Expiration == route.Expiration && message.DeliveryMode != amqp.Persistent, "the message arrived as %+v", message)
	t.judge(plain(queue))
	lines, returns := t.record.of(history.Publish), t.record.of(history.Return)
	t.expect(len(lines) == 2 && lines[0].Priority == 3 && lines[0].Expires && !lines[1].Expires, "the publish lines are %+v", lines)
	t.expect(len(returns) == 1 && returns[0].ID == lines[1].ID, "the return lines are %+v", returns)
	ofReturned := slices.DeleteFunc(t.record.events, func(e history.Event) bool { return e.ID != lines[1].ID })
	t.expect(len(ofReturned) == 3 && ofReturned[2].Type == history.Confirm, "the returned message has the lines %+v", ofReturned)
}

func routesTasks(t *trial) {
	first, second := t.newQueue(nil), t.newQueue(nil)
	publisher := t.start(client.Publisher)
	t.must(publisher.RouteTasks(t.bounded(), routeTo(first), routeTo(second)))
	for range 3 {
		t.must(publisher.Task(t.bounded(), "form"))
	}
	t.take(first, 2)
	t.take(second, 1)
	line := t.awaitEvents(history.Publish, 3)[1]
	t.expect(slices.Equal(line.Queues, []string{second}), "the second task has the line %+v", line)
}

func deadLetterTo(queue string) amqp.Table {
	return amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

func refusesByCount(t *trial) {
	dead := t.newQueue(nil)
	queue := t.backlog(8, deadLetterTo(dead))
	t.subscribe(client.Subscription{Queue: queue, RequeueEvery: 4, RejectEvery: 5})
	t.awaitFinished(queue, 8)
	t.awaitReady(dead, 2)
	t.expectHeld(plain(queue))
	t.expect(len(t.record.of(history.Deliver)) == 10, "8 messages and 2 handed back made %d deliveries", len(t.record.of(history.Deliver)))
}

func rejectsUntil(t *trial) {
	queue := t.newQueue(nil)
	t.must(t.delete(queue))
	t.declare(queue, deadLetterTo(queue))
	t.stream(queue, client.Stream{Count: 5})
	t.subscribe(client.Subscription{Queue: queue, RejectUntil: 3})
	t.awaitEvents(history.Ack, 5)
	t.expect(len(t.record.of(history.Reject)) == 15, "5 messages were rejected %d times, not 3 times each", len(t.record.of(history.Reject)))
}

func handsBackPoison(t *trial) {
	dead := t.newQueue(nil)
	arguments := deadLetterTo(dead)
	arguments["x-queue-type"], arguments["x-delivery-limit"] = "quorum", int64(3)
	queue := t.newQueue(arguments)
	poisoned := routeTo(queue)
	poisoned.Headers = map[string]any{"poison": true}
	t.must(t.start(client.Publisher).Stream(t.bounded(), client.Stream{Routes: []client.Route{routeTo(queue), poisoned}, Count: 4}))
	t.subscribe(client.Subscription{Queue: queue, Poison: "poison"})
	t.awaitFinished(queue, 2)
	t.awaitReady(dead, 2)
	t.awaitEvents(history.Requeue, 8)
}

func resumesStream(t *trial) {
	queue := t.backlog(300, amqp.Table{"x-queue-type": "stream"})
	consumer := t.subscribe(client.Subscription{Queue: queue, Stream: true, Prefetch: 200, Hold: true})
	t.awaitHealth(consumer, "to hold some", func(h client.Health) bool { return h.Held >= 200 })
	t.tap.Reset(named(consumer)).Remove()
	t.awaitEvents(history.Consume, 2)
	t.must(consumer.Pace(t.bounded(), client.Pace{}))
	t.awaitFinished(queue, 300)
	t.expectHeld(plain(queue)) // it does not say may_repeat, so reading an offset twice is a violation
}

func stage(from, to string) history.Event { return history.Event{Queue: from, Onward: []string{to}} }

func forwards(t *trial) {
	from, to := t.backlog(200, nil), t.newQueue(nil)
	t.tap.CutAt(nil, tap.BeforeConfirm)
	first := t.subscribe(client.Subscription{Queue: from, Work: 10 * time.Millisecond, Forward: &client.Forward{Route: routeTo(to)}})
	t.awaitEvents(history.Ack, 5)
	first.Kill()
	t.subscribe(client.Subscription{Queue: from, Forward: &client.Forward{Route: routeTo(to), Batch: 20}})
	t.subscribe(client.Subscription{Queue: to})
	t.awaitFinished(from, 200)
	t.awaitFinished(to, 200)
	t.expectHeld(stage(from, to), plain(to))
}

func handsBackUnforwarded(t *trial) {
	from, to := t.backlog(10, nil), t.newQueue(refusing(2))
	t.subscribe(client.Subscription{Queue: from, Forward: &client.Forward{Route: routeTo(to), Batch: 5}})
	t.awaitEvents(history.Requeue, 1)
	t.subscribe(client.Subscription{Queue: to})
	t.awaitFinished(from, 10)
	t.awaitFinished(to, 10)
	t.expectHeld(stage(from, to), plain(to))
}

func losesWithAckFirst(t *trial) {
	from, to := t.backlog(2, nil), t.newQueue(nil)
	careless := t.subscribe(client.Subscription{Queue: from, Prefetch: 1, Work: time.Hour, Forward: &client.Forward{Route: routeTo(to), AckFirst: true}})
	t.awaitHeld(careless, 2) // with a prefetch of 1, the second shows that the broker has the first one's ack
	careless.Kill()
	t.subscribe(client.Subscription{Queue: from, Forward: &client.Forward{Route: routeTo(to), AckFirst: true}})
	t.subscribe(client.Subscription{Queue: to})
	t.awaitFinished(to, 1)
	t.expectViolated(check.NoLoss, 1, stage(from, to), plain(to))
}

func namesCause(t *trial) {
	from, to := t.backlog(1, nil), t.newQueue(nil)
	t.subscribe(client.Subscription{Queue: from, Forward: &client.Forward{Route: routeTo(to), NewID: true}})
	t.awaitFinished(from, 1)
	lines, message := t.awaitEvents(history.Publish, 2), t.take(to, 1)[0]
	t.expect(lines[1].Cause == lines[0].ID && lines[1].ID != lines[0].ID && lines[1].ID == message.MessageId, "%s has the publish lines %+v", message.MessageId, lines)
}

// call has a caller send 20 requests whose replies go to the queue that it reads.
func (t *trial) call(requests string, replies client.Subscription) {
	replies.Caller = true
	caller := t.subscribe(replies)
	t.must(caller.Stream(t.bounded(), client.Stream{Routes: []client.Route{routeTo(requests)}, Count: 20, ReplyTo: replies.Queue}))
}

func (t *trial) serveCalls() string {
	requests := t.newQueue(nil)
	t.subscribe(client.Subscription{Queue: requests, Reply: true})
	return requests
}

func callsOverQueue(t *trial) {
	requests, replies := t.serveCalls(), t.newQueue(nil)
	t.call(requests, client.Subscription{Queue: replies})
	t.awaitFinished(requests, 20)
	t.awaitFinished(replies, 20)
	t.expectHeld(plain(requests), plain(replies))
}

func callsDirectly(t *trial) {
	requests := t.serveCalls()
	for range 2 {
		t.call(requests, client.Subscription{Queue: client.DirectReplyTo, AutoAck: true})
	}
	t.awaitFinished(requests, 40)
	t.awaitFinished(client.DirectReplyTo, 40)
	t.expectHeld(plain(requests))
}

func showsStrayReply(t *trial) {
	requests, replies := t.serveCalls(), t.newQueue(nil)
	// The broker prefers this caller, so it gets all of the other's replies.
	t.subscribe(client.Subscription{Queue: replies, Caller: true, Arguments: map[string]any{"x-priority": 10}})
	t.call(requests, client.Subscription{Queue: replies})
	t.awaitEvents(history.Ack, 40)
	t.expectViolated(check.NoPhantom, 20, plain(requests), plain(replies))
}
