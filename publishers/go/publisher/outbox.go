package publisher

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/publishers/contract"
)

var (
	errNoConfirm  = errors.New("no confirm from the broker in time: the outcome is unknown")
	errNacked     = errors.New("the broker answered with a nack: the outcome is unknown")
	errUnanswered = errors.New("the channel closed before the confirm: the outcome is unknown")
	errReturned   = errors.New("the broker returned the message: no queue took it")
)

// Outbox owns every message from the moment it is handed over until its fate is settled.
type Outbox struct {
	client string
	events *Events
	wake   chan struct{}

	mu          sync.Mutex
	serial      int
	waiting     []*Message
	unconfirmed int
	resumeAt    time.Time // a refusing broker gets a rest
	stream      *stream
}

func newOutbox(client string, events *Events) *Outbox {
	return &Outbox{client: client, events: events, wake: make(chan struct{}, 1)}
}

// Nudge wakes whoever waits on a channel with room for one.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// change runs under the lock, and then has the sender look again.
func (o *Outbox) change(apply func()) {
	o.mu.Lock()
	apply()
	o.mu.Unlock()
	Nudge(o.wake)
}

// SendOnce makes one attempt at each message. An outcome is nil if it was confirmed and not returned.
func (o *Outbox) SendOnce(ctx context.Context, messages ...*Message) []error {
	ctx, cancel := context.WithTimeout(ctx, contract.ConfirmTimeout)
	defer cancel()
	o.change(func() {
		for _, message := range messages {
			message.outcome = make(chan error, 1)
			o.add(message)
		}
	})
	outcomes := make([]error, len(messages))
	for i, message := range messages {
		select {
		case outcomes[i] = <-message.outcome:
		case <-ctx.Done():
			outcomes[i] = errNoConfirm
			o.withdraw(message)
		}
	}
	return outcomes
}

// withdraw keeps a message that its sender has given up on from being sent later.
func (o *Outbox) withdraw(message *Message) {
	o.change(func() {
		if i := slices.Index(o.waiting, message); i >= 0 {
			o.waiting = slices.Delete(o.waiting, i, i+1)
			o.unconfirmed--
		}
	})
}

func (o *Outbox) add(message *Message) {
	o.serial++
	if message.ID == "" {
		message.ID = o.client + "-" + strconv.Itoa(o.serial)
	}
	message.serial, message.Try, message.idField = o.serial, max(message.Try, 1), Field("id", message.ID)
	o.waiting = append(o.waiting, message)
	o.unconfirmed++
}

// take returns what may be sent now, oldest first, and whether time alone will bring more.
func (o *Outbox) take() (batch []*Message, timed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	if now.Before(o.resumeAt) {
		return nil, true
	}
	timed = o.fill(now)
	batch, o.waiting = o.waiting, nil
	slices.SortFunc(batch, func(a, b *Message) int { return cmp.Compare(a.serial, b.serial) })
	return batch, timed
}

// settle ends an attempt, under the lock. A stream's message goes round again if it may be lost.
func (o *Outbox) settle(message *Message, outcome error) {
	if errors.Is(outcome, errNacked) {
		o.resumeAt = time.Now().Add(retryDelay)
	}
	switch {
	case message.outcome != nil:
		message.outcome <- outcome
	case outcome != nil && !errors.Is(outcome, errReturned) && !message.careless:
		message.Try++
		o.waiting = append(o.waiting, message)
		return
	}
	o.unconfirmed--
}

func (o *Outbox) describe(health *contract.Health) {
	o.mu.Lock()
	defer o.mu.Unlock()
	health.Streaming, health.Unconfirmed = o.stream != nil, o.unconfirmed
}
