package harness

import (
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/history"
)

// tally follows the clients' events as they come, so that a scenario can wait for them and the
// governor can steer. No check rests on it: only what a scenario records as an expectation does.
type tally struct {
	decoder  history.Decoder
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
	clients  map[string]*clientTally
	// priorities has those that are not 0, and depths the length of each chain of causes, by message.
	priorities, depths map[string]int
	deepest            int
	// Of the messages that the bindings route nowhere, returned came back and swallowed did not.
	returned, swallowed int
	unread              error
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

	// confirms includes those that followed a return.
	confirms, nacks, deliveries, subscriptions int
	// finishedBy counts by client, and rejections by message.
	finishedBy, rejections map[string]int
	// overtaken counts deliveries that had a higher priority than the one before.
	overtaken, lastPriority int
}

type cutoff struct {
	at   time.Time
	left int
}

func newTally() *tally {
	return &tally{
		inFlight: map[string]map[string][]string{}, held: map[string]int{}, queues: map[string]*queueTally{},
		clients: map[string]*clientTally{}, priorities: map[string]int{}, depths: map[string]int{},
	}
}

func (t *tally) queue(name string) *queueTally {
	if t.queues[name] == nil {
		t.queues[name] = &queueTally{
			backlog: map[string]time.Time{}, finished: map[string]struct{}{}, finishedBy: map[string]int{}, rejections: map[string]int{},
		}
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

// followTail begins to note what a stream's consumer gets.
func (t *tally) followTail(client string) {
	t.change(func() { t.client(client).tail = map[string]bool{} })
}

// lacksLast says whether a consumer that is followed has yet to get the message that was confirmed last.
func (t *tally) lacksLast(client, queue string) bool {
	return read(t, func() bool {
		tail := t.client(client).tail
		return tail != nil && !tail[t.queue(queue).lastID]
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
