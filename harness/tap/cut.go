package tap

import (
	"fmt"
	"sync/atomic"

	"github.com/stoat-harness/stoat/harness/wire"
)

// Point is a place in the conversation at which to cut a link.
type Point string

// The points at which a link can be cut.
const (
	// BeforePublish keeps a basic.publish from the broker.
	BeforePublish Point = "before a publish"
	// MidBody passes half of a published body frame.
	MidBody Point = "in the middle of a body"
	// BeforeConfirm lets a publish reach the broker, and withholds the broker's basic.ack.
	BeforeConfirm Point = "before a confirm"
	// BeforeDelivery keeps from the client a message that the broker has sent.
	BeforeDelivery Point = "before a delivery"
	// BeforeAck lets a delivery reach the client, and withholds the client's basic.ack.
	BeforeAck Point = "before an ack"
)

// CutAt closes one connection, once: the first of the chosen clients' open and new ones to reach
// the point. Every frame before the point is passed on, and none after it.
func (t *Tap) CutAt(match func(client string) bool, point Point) Handle {
	return t.apply(&cut{point: point}, match)
}

type cut struct {
	point    Point
	evidence atomic.Pointer[string]
}

// try reports whether this frame is the one to cut at, and how many of its bytes still pass.
func (c *cut) try(l *link, from side, frame wire.Frame) (passed int, fired bool) {
	if c.evidence.Load() != nil {
		return 0, false
	}
	passed, what := c.point.find(from, frame)
	if what == "" {
		return 0, false
	}
	evidence := fmt.Sprintf("cut the link of %q to %s %s: %s on channel %d", l.Client, l.Node, c.point, what, frame.Channel())
	return passed, c.evidence.CompareAndSwap(nil, &evidence)
}

// find describes the frame if it stands at this point.
func (p Point) find(from side, frame wire.Frame) (passed int, what string) {
	arguments := frame.Arguments()
	switch {
	case p == BeforePublish && from == fromClient && frame.Method() == wire.BasicPublish:
		arguments.Short()
		return 0, fmt.Sprintf("withheld basic.publish to exchange %q with key %q", arguments.ShortString(), arguments.ShortString())
	case p == MidBody && from == fromClient && frame.Type() == wire.BodyFrame && len(frame.Payload()) > 1:
		size := len(frame.Payload())
		return wire.FrameHeaderSize + size/2, fmt.Sprintf("passed %d of the %d bytes of a body frame", size/2, size)
	case p == BeforeDelivery && from == fromBroker && (frame.Method() == wire.BasicDeliver || frame.Method() == wire.BasicGetOk):
		return 0, "withheld a delivery"
	case (p == BeforeConfirm && from == fromBroker || p == BeforeAck && from == fromClient) && frame.Method() == wire.BasicAck:
		return 0, fmt.Sprintf("withheld the %s's basic.ack of tag %d", from, arguments.LongLong())
	default:
		return 0, ""
	}
}

func (c *cut) Evidence() (string, bool) {
	if evidence := c.evidence.Load(); evidence != nil {
		return *evidence, true
	}
	return "", false
}
