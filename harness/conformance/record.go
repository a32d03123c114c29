package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// record is the events of a trial's clients.
type record struct {
	mu     sync.Mutex
	lines  []byte
	events []history.Event
}

func (r *record) add(lines []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, lines...)
	for line := range bytes.Lines(lines) {
		var event history.Event
		if json.Unmarshal(line, &event) == nil { // the checker says what is wrong with any other
			r.events = append(r.events, event)
		}
	}
}

func (r *record) of(kind history.Type) (events []history.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		if event.Type == kind {
			events = append(events, event)
		}
	}
	return events
}

// awaitEvents waits until there are at least count lines of a type, and returns them all.
func (t *trial) awaitEvents(kind history.Type, count int) (events []history.Event) {
	t.await(fmt.Sprintf("%d %s lines", count, kind), func(context.Context) error {
		events = t.record.of(kind)
		return unless(len(events) >= count, "there are %d", len(events))
	})
	return events
}

func (t *trial) awaitMore(kind history.Type, count int) {
	t.awaitEvents(kind, len(t.record.of(kind))+count)
}

// awaitFinished waits until count different messages from the queue are acknowledged or rejected.
func (t *trial) awaitFinished(queue string, count int) {
	t.await(fmt.Sprintf("%d messages of %s to be finished", count, queue), func(context.Context) error {
		finished := map[string]bool{}
		for _, event := range slices.Concat(t.record.of(history.Ack), t.record.of(history.Reject)) {
			if event.Queue == queue {
				finished[event.ID] = true
			}
		}
		return unless(len(finished) >= count, "%d are", len(finished))
	})
}

// judge stops the clients and judges their history. Each queue line is also taken as drained.
func (t *trial) judge(queues ...history.Event) *check.Result {
	for _, process := range t.clients {
		t.must(process.Stop(t.bounded()))
	}
	var file bytes.Buffer
	writer := history.NewWriter(&file, time.Now())
	writer.Record(history.Event{Type: history.Run, Format: history.Format, Scenario: "conformance"})
	for _, queue := range queues {
		queue.Type = history.Queue
		writer.Record(queue)
	}
	writer.Append(t.record.lines)
	for _, queue := range queues {
		writer.Record(history.Event{Type: history.Drained, Queue: queue.Queue})
	}
	writer.Record(history.Event{Type: history.End})
	result, err := check.Judge(&file)
	t.must(err)
	return result
}

func plain(queue string) history.Event { return history.Event{Queue: queue} }

func (t *trial) expectHeld(queues ...history.Event) {
	result := t.judge(queues...)
	for name, outcome := range result.Checks {
		t.expect(outcome.Verdict != check.Violated, "its history violates %s: %+v", name, outcome.Stories[:min(1, len(outcome.Stories))])
	}
	t.expect(result.Verdict == check.Held, "its history is %s: %v", result.Verdict, result.Reasons)
	t.expect(result.Checks[check.NoCorruption] != nil, "its deliver lines have no sum")
}

func (t *trial) expectViolated(name check.Name, count int, queues ...history.Event) {
	outcome := t.judge(queues...).Checks[name]
	t.expect(outcome != nil, "%s does not apply to its history", name)
	t.expect(outcome.Count == count, "%d messages of its history violate %s, not %d", outcome.Count, name, count)
}
