package history

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Line is a valid line as Scan yields it, without the cost of an Event. Its strings share a
// buffer that is reused once the callback returns: clone any that you keep. Only the fields
// that its type has mean anything.
type Line struct {
	Number int
	Type   Type
	T      int64

	// Harness is the whole event, for the types that clients do not write. It may be kept.
	Harness *Event
	// Ignored says which of its queue rules could not be read, and why.
	Ignored error

	Client, Chan, Queue, ID, Sum, Cause string
	Queues                              []string
	Try, Priority                       int64
	Redelivered, Assumed, Expires       bool

	HasT, HasTry, HasSum, HasCause bool
}

// Event copies the line into an event that may be kept.
func (l *Line) Event() *Event {
	if l.Harness != nil {
		return l.Harness
	}
	own := strings.Clone
	e := &Event{T: l.T, Type: Type(own(string(l.Type))), Client: own(l.Client), Chan: own(l.Chan)}
	switch l.Type {
	case Publish:
		e.ID, e.Try, e.Sum, e.Queues = own(l.ID), int(l.Try), own(l.Sum), slices.Clone(l.Queues)
		for i, name := range e.Queues {
			e.Queues[i] = own(name)
		}
		e.Cause, e.Priority, e.Expires = own(l.Cause), int(l.Priority), l.Expires
	case Confirm, Nack, Return:
		e.ID, e.Try, e.Assumed = own(l.ID), int(l.Try), l.Assumed && l.Type == Confirm
	case Consume:
		e.Queue = own(l.Queue)
	case Deliver:
		e.Queue, e.ID, e.Try, e.Sum, e.Redelivered = own(l.Queue), own(l.ID), int(l.Try), own(l.Sum), new(l.Redelivered)
	default:
		e.Queue, e.ID = own(l.Queue), own(l.ID)
	}
	return e
}

// LineError is bad input.
type LineError struct {
	Number int
	Cause  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Number, e.Cause) }

func (e *LineError) Unwrap() error { return e.Cause }

// Decoder reads single lines, such as those of a client that is still running. Its zero value is ready.
type Decoder struct {
	decoder decoder
	line    Line
}

// Event decodes one line into an event that may be kept.
func (d *Decoder) Event(text []byte) (*Event, error) {
	d.decoder.reset()
	if err := d.decoder.decode(bytes.TrimSpace(text), &d.line); err != nil {
		return nil, err
	}
	return d.line.Event(), nil
}
