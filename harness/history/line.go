package history

import "fmt"

// Line is a valid line as Scan yields it, without the cost of an Event. Its bytes are reused
// once the callback returns. Only the fields that its type has mean anything.
type Line struct {
	Number int
	Type   Type
	T      int64

	// Harness is the whole event, for the types that clients do not write. It may be kept.
	Harness *Event

	Client, Chan, Queue, ID, Sum, Cause []byte
	Queues                              [][]byte
	Try, Priority                       int64
	Redelivered, Assumed, Expires       bool

	has field
}

// Timed reports whether the line has `t`.
func (l *Line) Timed() bool { return l.has&fieldT != 0 }

// HasTry reports whether the line has `try`.
func (l *Line) HasTry() bool { return l.has&fieldTry != 0 }

// HasSum reports whether the line has `sum`.
func (l *Line) HasSum() bool { return l.has&fieldSum != 0 }

// HasCause reports whether the line has `cause`.
func (l *Line) HasCause() bool { return l.has&fieldCause != 0 }

// Event copies the line into an event that may be kept.
func (l *Line) Event() *Event {
	if l.Harness != nil {
		return l.Harness
	}
	event := &Event{T: l.T, Type: l.Type, Client: string(l.Client), Chan: string(l.Chan)}
	if l.Type != Consume {
		event.ID = string(l.ID)
	}
	if l.has&fieldQueue != 0 {
		event.Queue = string(l.Queue)
	}
	if l.HasTry() {
		event.Try = int(l.Try)
	}
	if l.HasSum() {
		event.Sum = string(l.Sum)
	}
	switch l.Type {
	case Publish:
		event.Cause, event.Priority, event.Expires = string(l.Cause), int(l.Priority), l.Expires
		event.Queues = make([]string, len(l.Queues))
		for i, queue := range l.Queues {
			event.Queues[i] = string(queue)
		}
	case Confirm:
		event.Assumed = l.Assumed
	case Deliver:
		event.Redelivered = new(l.Redelivered)
	}
	return event
}

// LineError is bad input.
type LineError struct {
	Number int
	Cause  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Number, e.Cause) }

func (e *LineError) Unwrap() error { return e.Cause }
