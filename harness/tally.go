package harness

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/bytedance/sonic"

	"github.com/stoat-harness/stoat/harness/history"
)

// tally follows the clients' events as they come, so that a scenario can wait for them and the
// governor can steer. No verdict rests on it.
type tally struct {
	mu       sync.Mutex
	confirms int
	// hurryUntil is the count of confirms up to which publishers go at full speed.
	hurryUntil int
	// reserving is set while consumers must leave a backlog.
	reserving bool
	// inFlight has the queues of each publisher's unanswered messages, and held each consumer's unfinished deliveries.
	inFlight map[string]map[string][]string
	held     map[string]int
	queues   map[string]*queueTally
	unread   error
}

type queueTally struct {
	// backlog has the time at which each unfinished message was confirmed.
	backlog map[string]time.Time
	// finished has the messages that a consumer is done with, whose confirm may still be on its way.
	finished map[string]struct{}
	lastID   string
	// cutoffs count the backlog that was confirmed before some moment.
	cutoffs []*cutoff
	// beforeHeal, if set, is the only part of the backlog that counts as the reserve.
	beforeHeal   *cutoff
	keepsReserve bool

	confirms, deliveries, subscriptions int
}

type cutoff struct {
	at   time.Time
	left int
}

func newTally() *tally {
	return &tally{inFlight: map[string]map[string][]string{}, held: map[string]int{}, queues: map[string]*queueTally{}}
}

func (t *tally) count(lines []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for line := range bytes.Lines(lines) {
		var event struct {
			Type   history.Type `json:"type"`
			Client string       `json:"client"`
			ID     string       `json:"id"`
			Queue  string       `json:"queue"`
			Queues []string     `json:"queues"`
		}
		if err := sonic.Unmarshal(line, &event); err != nil {
			t.unread = fmt.Errorf("a client wrote an event that is not JSON: %.200q", line)
			continue
		}
		switch event.Type {
		case history.Publish:
			if t.inFlight[event.Client] == nil {
				t.inFlight[event.Client] = map[string][]string{}
			}
			t.inFlight[event.Client][event.ID] = event.Queues
		case history.Confirm:
			t.confirms++
			for _, queue := range t.inFlight[event.Client][event.ID] {
				t.queue(queue).confirm(event.ID, now)
			}
			fallthrough
		case history.Nack, history.Return:
			delete(t.inFlight[event.Client], event.ID)
		case history.Consume:
			t.queue(event.Queue).subscriptions++
			t.held[event.Client] = 0
		case history.Deliver:
			t.queue(event.Queue).deliveries++
			t.held[event.Client]++
		case history.Ack, history.Reject:
			t.queue(event.Queue).finish(event.ID)
			fallthrough
		case history.Requeue:
			t.held[event.Client]--
		}
	}
}

func (t *tally) queue(name string) *queueTally {
	if t.queues[name] == nil {
		t.queues[name] = &queueTally{backlog: map[string]time.Time{}, finished: map[string]struct{}{}}
	}
	return t.queues[name]
}

func (q *queueTally) confirm(id string, now time.Time) {
	q.confirms++
	q.lastID = id
	_, finished := q.finished[id]
	if _, queued := q.backlog[id]; !finished && !queued {
		q.backlog[id] = now
	}
}

func (q *queueTally) finish(id string) {
	q.finished[id] = struct{}{}
	confirmed, queued := q.backlog[id]
	if !queued {
		return
	}
	delete(q.backlog, id)
	for _, cutoff := range q.cutoffs {
		if !confirmed.After(cutoff.at) {
			cutoff.left--
		}
	}
}

func (q *queueTally) cutAt(at time.Time) *cutoff {
	cut := &cutoff{at: at}
	for _, confirmed := range q.backlog {
		if !confirmed.After(at) {
			cut.left++
		}
	}
	q.cutoffs = append(q.cutoffs, cut)
	return cut
}

func (q *queueTally) reserve() int {
	if q.beforeHeal != nil {
		return q.beforeHeal.left
	}
	return len(q.backlog)
}

// read runs a query under the tally's lock.
func read[Answer any](t *tally, query func() Answer) Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	return query()
}

func (t *tally) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *tally) err() error        { return read(t, func() error { return t.unread }) }
func (t *tally) confirmCount() int { return read(t, func() int { return t.confirms }) }
func (t *tally) inAHurry() bool    { return read(t, func() bool { return t.confirms < t.hurryUntil }) }

// hurry has publishers go at full speed for more confirms, and returns the count that they will reach.
func (t *tally) hurry(more int) int {
	return read(t, func() int {
		t.hurryUntil = t.confirms + more
		return t.hurryUntil
	})
}

func (t *tally) unsettled(client string) int {
	return read(t, func() int { return len(t.inFlight[client]) + t.held[client] })
}

func (t *tally) subscriptionsTo(queue string) int {
	return read(t, func() int { return t.queue(queue).subscriptions })
}

// seen counts a queue's confirms and deliveries so far.
func (t *tally) seen(queue string) (confirms, deliveries int) {
	t.change(func() { confirms, deliveries = t.queue(queue).confirms, t.queue(queue).deliveries })
	return confirms, deliveries
}

// lastIsFinished says whether the message that was confirmed last has been finished.
func (t *tally) lastIsFinished(queue string) bool {
	return read(t, func() bool {
		_, queued := t.queue(queue).backlog[t.queue(queue).lastID]
		return !queued
	})
}

// watchBacklog returns a count of how much of the present backlog is left.
func (t *tally) watchBacklog(queue string) (left func() int) {
	cut := read(t, func() *cutoff { return t.queue(queue).cutAt(time.Now()) })
	return func() int { return read(t, func() int { return cut.left }) }
}

func (t *tally) keepReserve(queue string) { t.change(func() { t.queue(queue).keepsReserve = true }) }

// setReserving starts or ends the time in which consumers leave a backlog.
func (t *tally) setReserving(reserving bool) {
	t.change(func() {
		t.reserving = reserving
		for _, queue := range t.queues {
			queue.beforeHeal = nil
		}
	})
}

// reserveBefore counts only messages that were confirmed before a moment as the reserve.
func (t *tally) reserveBefore(moment time.Time) {
	t.change(func() {
		for _, queue := range t.queues {
			queue.beforeHeal = queue.cutAt(moment)
		}
	})
}

// reserve is the size of a queue's reserve, and whether consumers must mind it now.
func (t *tally) reserve(queue string) (size int, kept bool) {
	t.change(func() { size, kept = t.queue(queue).reserve(), t.reserving && t.queue(queue).keepsReserve })
	return size, kept
}
