package recorder

import (
	"math"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/wire"
)

// settle follows a basic.ack, basic.nack or basic.reject, whose flags differ.
func (ch *channel) settle(method wire.Method, tag uint64, flags uint8) {
	if method == wire.BasicReject {
		flags = (flags & 1) * nackRequeue
	}
	how := history.Reject
	if method == wire.BasicAck {
		how = history.Ack
	} else if flags&nackRequeue != 0 {
		how = history.Requeue
	}
	ch.unsettled.take(tag, flags&nackMultiple != 0, func(tag uint64, d delivery) {
		if s := (settlement{d, tag, how}); ch.transactional {
			ch.undecided = append(ch.undecided, s)
		} else {
			ch.record(s)
		}
	})
}

func (ch *channel) commitSettlements() {
	for _, s := range ch.undecided {
		ch.record(s)
	}
	ch.undecided = nil
}

func (ch *channel) rollBackSettlements() {
	for _, s := range ch.undecided {
		ch.unsettled.put(s.tag, s.delivery)
	}
	ch.undecided = nil
}

func (ch *channel) record(s settlement) {
	if !s.recorded {
		return
	}
	if ch.write(s.event(s.how, ch)); s.how != history.Requeue {
		s.queue.Finished++
	}
	switch m := &ch.messages[s.number]; s.how {
	case history.Ack:
		if ch.app.Acked++; s.relayed {
			ch.app.relay.acknowledged()
		}
	case history.Requeue:
		if m.requeues = min(m.requeues, math.MaxUint16-1) + 1; m.requeues == requeuesInALoop {
			ch.app.found.count(RequeueLoop, s.queue.ID).Cost += requeuesInALoop
		} else if m.requeues > requeuesInALoop {
			if ch.app.found.of(RequeueLoop).Cost++; s.queue.Settings.DeliveryLimit == nil {
				ch.app.Looping++
			}
		}
	case history.Reject:
		if s.queue.Settings.DeadLetter == nil || s.queue.deadLetters != nil && !s.queue.keepsSome {
			ch.app.found.count(RejectWithoutDeadLetter, s.queue.ID).Cost++
		}
	}
}
