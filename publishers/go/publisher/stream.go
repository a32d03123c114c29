package publisher

import (
	"bytes"
	"errors"
	"time"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// stream is the progress of a contract.Stream.
type stream struct {
	contract.Stream
	routes   []*Route
	made     int
	credit   float64 // messages that the rate allows now
	credited time.Time
}

func (o *Outbox) startStream(order contract.Stream) (err error) {
	o.change(func() {
		if o.stream != nil {
			err = errors.New("a stream is already running")
			return
		}
		o.stream = &stream{Stream: order, routes: newRoutes(order.Routes), credited: time.Now()}
	})
	return err
}

func (o *Outbox) setRate(rate contract.Rate) error {
	o.change(func() {
		if o.stream != nil {
			o.stream.Rate = rate.Rate
		}
	})
	return nil
}

func (o *Outbox) endStream(struct{}) error {
	o.change(func() { o.stream = nil })
	return nil
}

// fill makes what the window and the rate allow, under the lock. It says whether the rate held it back.
func (o *Outbox) fill(now time.Time) bool {
	s := o.stream
	if s == nil || s.Rate == contract.Paused {
		return false
	}
	group := 1
	if s.Reorder {
		group = 2
	}
	// At most a tenth of a second is saved up, so that an outage is not followed by a burst.
	rate := float64(s.Rate)
	s.credit, s.credited = min(s.credit+now.Sub(s.credited).Seconds()*rate, rate/10+float64(group)), now
	for o.unconfirmed+group <= s.Window {
		if s.Rate > 0 {
			if s.credit < float64(group) {
				return true
			}
			s.credit -= float64(group)
		}
		for place := range group {
			message := &Message{
				Route: s.routes[s.made/group%len(s.routes)], Mandatory: s.Mandatory,
				transient: s.Transient, careless: s.NoRetry, overtakes: place == 1,
			}
			o.add(message)
			if s.ReplyTo != "" {
				message.replyTo, message.CorrelationID = s.ReplyTo, message.ID
			}
			message.Body = bytes.Repeat([]byte{'.'}, max(s.Size, len(message.ID)))
			copy(message.Body, message.ID)
			if s.made++; s.made == s.Count {
				o.stream = nil
				return false
			}
		}
	}
	return false
}
