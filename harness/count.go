package harness

import (
	"bytes"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/history"
)

// clientTally is about one process.
type clientTally struct {
	confirms, deliveries, mostHeld int
	// calls has the channel of each request without a reply. It is nil for a process that is no caller.
	calls    map[string]string
	lastChan string
	// tail has what a stream's consumer got since the drain began. It is nil for any other.
	tail map[string]bool
}

func (t *tally) client(name string) *clientTally {
	if t.clients[name] == nil {
		t.clients[name] = &clientTally{}
	}
	return t.clients[name]
}

func (t *tally) count(lines []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for line := range bytes.Lines(lines) {
		event, err := t.decoder.Event(line)
		if err != nil {
			t.unread = fmt.Errorf("a client wrote a bad event: %w: %.200q", err, line)
			continue
		}
		switch event.Type {
		case history.Publish:
			t.countPublish(event)
		case history.Confirm, history.Nack, history.Return:
			t.countAnswer(event, now)
		case history.Consume:
			t.queue(event.Queue).subscriptions++
			t.held[event.Client] = 0
		case history.Deliver:
			t.countDelivery(event)
		case history.Reject:
			t.queue(event.Queue).rejections[event.ID]++
			fallthrough
		case history.Ack:
			t.queue(event.Queue).finish(event.ID)
			t.queue(event.Queue).finishedBy[event.Client]++
			fallthrough
		case history.Requeue:
			t.held[event.Client]--
		}
	}
}

func (t *tally) countPublish(event *history.Event) {
	if t.inFlight[event.Client] == nil {
		t.inFlight[event.Client] = map[string][]string{}
	}
	t.inFlight[event.Client][event.ID] = event.Queues
	if event.Priority != 0 {
		t.priorities[event.ID] = event.Priority
	}
	if event.Cause != "" {
		t.depths[event.ID] = t.depths[event.Cause] + 1
		t.deepest = max(t.deepest, t.depths[event.ID])
	}
	if c := t.client(event.Client); c.calls != nil {
		c.calls[event.ID], c.lastChan = event.Chan, event.Chan
	}
}

func (t *tally) countAnswer(event *history.Event, now time.Time) {
	queues, awaited := t.inFlight[event.Client][event.ID]
	delete(t.inFlight[event.Client], event.ID)
	nowhere := awaited && len(queues) == 0
	switch event.Type {
	case history.Confirm:
		t.confirms++
		t.client(event.Client).confirms++
		if nowhere {
			t.swallowed++
		}
		for _, queue := range queues {
			t.queue(queue).confirm(event.ID, now)
		}
	case history.Return:
		if nowhere {
			t.returned++
		}
		// A queue whose binding is lost is never confirmed to again. The run must still reach its verdict.
		for _, queue := range queues {
			t.queue(queue).confirms++
		}
	default:
		for _, queue := range queues {
			t.queue(queue).nacks++
		}
	}
}

func (t *tally) countDelivery(event *history.Event) {
	q, c, priority := t.queue(event.Queue), t.client(event.Client), t.priorities[event.ID]
	if q.deliveries > 0 && priority > q.lastPriority {
		q.overtaken++
	}
	q.deliveries, q.lastPriority = q.deliveries+1, priority
	t.held[event.Client]++
	c.deliveries, c.mostHeld = c.deliveries+1, max(c.mostHeld, t.held[event.Client])
	delete(c.calls, event.ID)
	if c.tail != nil {
		c.tail[event.ID] = true
	}
}
