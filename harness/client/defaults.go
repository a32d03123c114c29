package client

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/stoat-harness/stoat/publishers/contract"
)

const (
	defaultWindow   = 250
	defaultSize     = 64
	defaultPrefetch = 100

	maxSize      = 16 << 20
	maxNameBytes = 255
	// triesPerStage is the width of the range of `try` numbers that each subscription that forwards or replies gets.
	triesPerStage = 1_000_000_000
)

func within(what string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, least, most, value)
	}
	return nil
}

func refuse(wrong bool, why string) error {
	if wrong {
		return errors.New(why)
	}
	return nil
}

func checkRate(rate int) error { return within("a stream's rate", rate, Paused, math.MaxInt32) }

func checkRoutes(routes ...Route) (err error) {
	for _, route := range routes {
		err = errors.Join(err,
			within("the length of an exchange's name", len(route.Exchange), 0, maxNameBytes),
			within("the length of a routing key", len(route.Key), 0, maxNameBytes),
			within("the length of an expiration", len(route.Expiration), 0, maxNameBytes),
			within("a priority", route.Priority, 0, math.MaxUint8))
	}
	return err
}

func completeStream(s Stream) (Stream, error) {
	s.Window, s.Size = cmp.Or(s.Window, defaultWindow), cmp.Or(s.Size, defaultSize)
	return s, errors.Join(
		refuse(len(s.Routes) == 0, "a stream needs a route"),
		refuse(s.Reorder && s.Window == 1, "a stream needs a window of 2 to reorder"),
		checkRoutes(s.Routes...),
		checkRate(s.Rate),
		within("the length of a reply queue's name", len(s.ReplyTo), 0, maxNameBytes),
		within("a stream's count", s.Count, 0, math.MaxInt32),
		within("a stream's window", s.Window, 1, contract.MaxWindow),
		within("a stream's size", s.Size, 1, maxSize))
}

func (r *Runtimes) completeSubscription(s Subscription) (Subscription, error) {
	s.Prefetch = cmp.Or(s.Prefetch, defaultPrefetch)
	refuses := s.RequeueEvery > 0 || s.RejectEvery > 0 || s.RejectUntil > 0 || s.Poison != ""
	err := errors.Join(
		within("the length of a queue's name", len(s.Queue), 1, maxNameBytes),
		within("a prefetch", s.Prefetch, 1, math.MaxUint16),
		refuse(min(s.RequeueEvery, s.RejectEvery, s.RejectUntil, int(s.Work)) < 0, "a subscription's counts and work cannot be negative"),
		refuse(s.AutoAck && s.Stream, "a stream cannot be read with auto-ack"),
		refuse((s.AutoAck || s.Stream) && (refuses || s.Forward != nil || s.Reply), "with auto-ack or from a stream, nothing can be handed back, rejected or passed on"),
		refuse(s.Reply && s.Forward != nil, "a subscription replies or forwards, not both"),
		refuse(s.Queue == DirectReplyTo && !s.AutoAck, "direct reply-to is read with auto-ack"))
	if s.Forward != nil || s.Reply {
		s.FirstTry = int(r.stages.Add(1)) * triesPerStage
	}
	if s.Forward != nil {
		forward := *s.Forward
		forward.Batch = cmp.Or(forward.Batch, 1)
		s.Forward = &forward
		err = errors.Join(err, checkRoutes(forward.Route),
			within("a batch", forward.Batch, 1, min(s.Prefetch, contract.MaxWindow)),
			refuse(forward.AckFirst && refuses, "what is acknowledged first cannot be handed back or rejected"))
	}
	return s, err
}
