package recorder

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stoat-harness/stoat/harness/history"
)

// never is the deadline of a message that has no TTL of its own.
const never = math.MaxUint32

func (r *Recorder) milliseconds() int64 { return time.Since(r.began).Milliseconds() }

func (r *Recorder) deadlineOf(expiration []byte) uint32 {
	if len(expiration) == 0 {
		return never
	}
	ttl, err := strconv.ParseUint(string(expiration), 10, 32)
	if err != nil {
		return never
	}
	return uint32(min(r.milliseconds()+int64(ttl), never))
}

func (r *Recorder) isOverdue(m *message) bool { return int64(m.deadline) <= r.milliseconds() }

// writeExpiries adds an attempt for each message whose own TTL has run out. When it was published,
// nobody knew whether the run would last that long, and a longer TTL must excuse no loss.
func (r *Recorder) writeExpiries() {
	id := r.newChan()
	for number := range r.messages {
		if m := &r.messages[number]; m.is(written) && len(m.route.ids) > 0 && r.isOverdue(m) {
			r.write(history.Event{Type: history.Publish, Client: "(expiry)", Chan: id, ID: r.idOf(number), Try: m.nextTry(), Queues: m.route.ids, Expires: true})
		}
	}
}

// mayLapse says whether a queue's own TTL or length limit can have dropped a message for good.
func (r *Recorder) mayLapse(id string) bool {
	q := r.routes.queues[id]
	rules := r.rulesOf(q)
	return len(rules.DeadLetter) == 0 && (rules.Expires || rules.MaxLength != nil && max(q.Owed, q.Delivered) >= *rules.MaxLength)
}

func (r *Recorder) mayHaveLapsed(m *message) bool {
	return r.isOverdue(m) || slices.ContainsFunc(m.route.ids, r.mayLapse)
}

// Lapsed counts, by queue, the messages that were believed sent and never arrived, and that a TTL or
// a length limit may have dropped. The loss check excuses them. It is right once the queues are drained.
func (r *Recorder) Lapsed() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	lapsed := map[string]int{}
	for i := range r.messages {
		if m := &r.messages[i]; m.is(believed) && !m.is(delivered|returned) {
			for _, id := range m.route.ids {
				if r.isOverdue(m) && len(r.routes.queues[id].deadLetters) == 0 || r.mayLapse(id) {
					lapsed[id]++
				}
			}
		}
	}
	return lapsed
}
