package consumer

import (
	"slices"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/publishers/contract"
	"github.com/stoat-harness/stoat/publishers/go/publisher"
)

// worker works through deliveries in their order, at the pace that it is told.
type worker struct {
	finisher *finisher
	wake     chan struct{}

	mu        sync.Mutex
	idle      *sync.Cond
	pace      contract.Pace
	ending    bool
	waiting   []*delivery
	batch     []*delivery // being worked on
	startedAt time.Time
}

func newWorker(program *publisher.Program, order contract.Subscription) *worker {
	w := &worker{
		finisher: newFinisher(program, order), wake: make(chan struct{}, 1),
		pace: contract.Pace{Work: order.Work, Hold: order.Hold},
	}
	w.idle = sync.NewCond(&w.mu)
	return w
}

// change runs under the lock, and then has the worker look again.
func (w *worker) change(apply func()) {
	w.mu.Lock()
	apply()
	w.mu.Unlock()
	publisher.Nudge(w.wake)
}

func (w *worker) run(ended <-chan struct{}) {
	for {
		select {
		case <-w.advance():
		case <-w.wake:
		case <-ended:
			return
		}
	}
}

// advance finishes whatever is due. If work is under way, it returns when that will be done.
func (w *worker) advance() <-chan time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	for (!w.pace.Hold || w.ending) && len(w.batch)+len(w.waiting) > 0 {
		if len(w.batch) == 0 {
			size := min(w.batchSize(), len(w.waiting))
			w.batch, w.waiting, w.startedAt = w.waiting[:size:size], w.waiting[size:], time.Now()
			w.finisher.begin(w.batch)
		}
		if left := w.pace.Work*time.Duration(len(w.batch)) - time.Since(w.startedAt); left > 0 {
			return time.After(left)
		}
		batch := slices.Clone(w.batch)
		w.mu.Unlock()
		w.finisher.finish(batch)
		w.mu.Lock()
		w.batch = nil
	}
	w.idle.Broadcast()
	return nil
}

func (w *worker) batchSize() int {
	switch forward := w.finisher.order.Forward; {
	case forward != nil:
		return forward.Batch
	case w.pace.Work > 0:
		return 1
	}
	return len(w.waiting) // without work, one write to the history serves them all
}

// dropOrphans forgets what the broker has taken back with a closed channel.
func (w *worker) dropOrphans() {
	w.change(func() {
		w.waiting = slices.DeleteFunc(w.waiting, w.finisher.orphaned)
		w.batch = slices.DeleteFunc(w.batch, w.finisher.orphaned)
	})
}

// finishAll lifts a hold for good, and waits until nothing is held.
func (w *worker) finishAll() {
	w.change(func() { w.ending = true })
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.batch)+len(w.waiting) > 0 {
		w.idle.Wait()
	}
}

func (w *worker) holding() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.batch) + len(w.waiting)
}
