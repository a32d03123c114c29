package tap

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/stoat-harness/stoat/harness/wire"
)

// The flag of basic.consume that asks for auto-ack.
const consumeNoAck = 1 << 1

// HoldDeliveries keeps deliveries from the chosen clients' open connections until Remove, while
// confirms and heartbeats pass. So a backlog grows behind consumers that would keep up. What is held
// when a connection ends is dropped, and the broker still has it. That is not so under auto-ack, so
// a connection that uses it is left alone.
func (t *Tap) HoldDeliveries(match func(client string) bool) Handle {
	h := &hold{}
	defer h.sealed.Store(true)
	return t.apply(h, match)
}

type hold struct {
	sealed     atomic.Bool // it takes no more links
	deliveries atomic.Int64
}

func (h *hold) attach(*link) bool { return !h.sealed.Load() }

// detach must not wait for a client that has stopped reading.
func (h *hold) detach(l *link) { go l.down.wake() }

func (h *hold) Evidence() (string, bool) {
	if count := h.deliveries.Load(); count > 0 {
		return fmt.Sprintf("deliveries held back: %d", count), true
	}
	return "", false
}

// held is the deliveries that a pump keeps back.
type held struct {
	frames []wire.Frame
	size   int
	// inside has the channels whose latest method is a held delivery, so that its content follows it.
	inside map[uint16]bool
}

func (l *link) noteAutoAck(frame wire.Frame) {
	if frame.Method() == wire.BasicConsume {
		arguments := frame.Arguments()
		arguments.Short()
		arguments.ShortString()
		arguments.ShortString()
		if arguments.Octet()&consumeNoAck != 0 {
			l.autoAck.Store(true)
		}
	}
}

func (l *link) currentHold() *hold {
	for h := range faultsOf[*hold](l) {
		if !l.autoAck.Load() {
			return h
		}
	}
	return nil
}

// keepsBack reports whether it took a frame of the broker's. It first lets go of what that frame may not overtake.
func (p *pump) keepsBack(frame wire.Frame) bool {
	h := p.link.currentHold()
	if h == nil || p.held.size+len(frame) > maxHeldBytes {
		p.letGo()
		return false
	}
	switch frame.Method() {
	case wire.BasicDeliver:
		if h.deliveries.Add(1); p.held.inside == nil {
			p.held.inside = map[uint16]bool{}
		}
		p.held.inside[frame.Channel()] = true
	case wire.ConnectionClose, wire.ConnectionCloseOk:
		p.held = held{}
	case wire.BasicReturn, wire.BasicGetOk, wire.BasicCancel, wire.BasicCancelOk, wire.BasicRecoverOk, wire.ChannelClose, wire.ChannelCloseOk:
		p.letGo()
	default:
		if frame.Type() == wire.MethodFrame {
			delete(p.held.inside, frame.Channel())
		}
	}
	if !p.held.inside[frame.Channel()] {
		return false
	}
	p.held.frames, p.held.size = append(p.held.frames, bytes.Clone(frame)), p.held.size+len(frame)
	return true
}

func (p *pump) letGo() {
	frames := p.held.frames
	p.held = held{}
	for _, frame := range frames {
		p.pass(frame)
	}
}

// wake passes on what was held, since the broker may send nothing more until it is acknowledged.
func (p *pump) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.held.frames) > 0 && p.link.currentHold() == nil {
		p.letGo()
		p.sendBatch()
	}
}
