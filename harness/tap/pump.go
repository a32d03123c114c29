package tap

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/stoat-harness/stoat/harness/wire"
)

// pump carries one direction of a link, a batch of frames at a time.
type pump struct {
	link   *link
	from   side
	source *wire.Reader
	out    *outlet

	mu     sync.Mutex // the end of a hold sends a batch too
	ctx    context.Context
	batch  []byte
	frames int
	didCut bool
	held   held
}

func newPump(l *link, from side, source *wire.Reader, to *net.TCPConn) *pump {
	return &pump{link: l, from: from, source: source, out: newOutlet(l, to)}
}

// run passes on first, if there is one, and then all that the source sends.
func (p *pump) run(ctx context.Context, first wire.Frame) {
	p.ctx = ctx
	err := p.carryBatch(first)
	for err == nil {
		if first, err = p.source.Next(); err == nil {
			err = p.carryBatch(first)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held{}
	if _, bad := errors.AsType[wire.MalformedError](err); bad {
		p.link.log.Printf("closing %v: the %s sent bytes that are not AMQP 0-9-1: %v", p.link, p.from, err)
		p.out.drain()
		p.link.end()
		return
	}
	if ctx.Err() == nil {
		if p.from == fromClient {
			p.link.hungUp = p.link.carries()
		}
		for hole := range faultsOf[*blackHole](p.link) {
			hole.noteGaveUp(p.link, p.from)
		}
	}
	p.out.finish()
}

// carryBatch passes on a frame, and all that were read with it, in one write.
func (p *pump) carryBatch(frame wire.Frame) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if frame == nil {
		frame, err = p.source.Buffered()
	}
	for ; frame != nil; frame, err = p.source.Buffered() {
		if p.from == fromClient {
			p.link.noteAutoAck(frame)
		} else if p.keepsBack(frame) {
			continue
		}
		p.pass(frame)
	}
	p.sendBatch()
	return err
}

func (p *pump) sendBatch() {
	p.link.observer.Flush()
	p.out.send(p.ctx, p.batch, p.frames)
	p.batch, p.frames = p.batch[:0], 0
	if p.didCut {
		p.didCut = false
		p.out.drain()
		_ = p.link.client.CloseWrite()
		_ = p.link.broker.CloseWrite()
		p.link.windDown()
	}
}

func (p *pump) pass(frame wire.Frame) {
	if p.link.severed.Load() {
		p.withhold(frame)
		swallow(p.link, len(frame))
		return
	}
	for cut := range faultsOf[*cut](p.link) {
		if passed, fired := cut.try(p.link, p.from, frame); fired {
			p.link.severed.Store(true)
			p.withhold(frame)
			p.batch, p.didCut = append(p.batch, frame[:passed]...), true
			return
		}
	}
	if p.frames++; p.from == fromClient {
		p.batch = p.link.observer.FromClient(p.batch, frame)
	} else {
		p.batch = p.link.observer.FromBroker(p.batch, frame)
	}
}

func (p *pump) withhold(frame wire.Frame) {
	if p.from == fromClient {
		kept := len(p.batch)
		p.batch = p.link.observer.FromClient(p.batch, frame)[:kept]
	}
}
