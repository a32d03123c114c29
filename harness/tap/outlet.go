package tap

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// What one direction of a link may hold back. Past that the tap stops reading, and TCP slows the sender.
const (
	maxHeldBytes   = 4 << 20
	maxHeldBatches = 1024
)

// outlet writes one direction of a link. It writes at once until a fault slows the link; then
// batches wait in line for a second goroutine, so that reading goes on meanwhile.
type outlet struct {
	link   *link
	conn   *net.TCPConn
	pacer  pacer
	broken bool

	line    chan heldBatch // nil while the outlet writes at once
	room    *semaphore.Weighted
	writing sync.WaitGroup
}

type heldBatch struct {
	data         []byte
	frames       int
	arrived, due time.Time
	delays       []*delay
}

func (b heldBatch) weight() int64 { return min(int64(len(b.data)), maxHeldBytes) }

func newOutlet(l *link, conn *net.TCPConn) *outlet {
	return &outlet{link: l, conn: conn, room: semaphore.NewWeighted(maxHeldBytes)}
}

func (o *outlet) send(ctx context.Context, data []byte, frames int) {
	if len(data) == 0 {
		return
	}
	delays, wait := drawDelays(o.link)
	if len(delays) == 0 && tightestThrottle(o.link) == nil {
		o.drain()
		o.write(data)
		return
	}
	if o.line == nil {
		o.line = make(chan heldBatch, maxHeldBatches)
		o.writing.Go(func() { o.release(ctx) })
	}
	now := time.Now()
	batch := heldBatch{data: bytes.Clone(data), frames: frames, arrived: now, due: now.Add(wait), delays: delays}
	if o.room.Acquire(ctx, batch.weight()) == nil {
		o.line <- batch
	}
}

func (o *outlet) release(ctx context.Context) {
	for batch := range o.line {
		if sleep(ctx, time.Until(batch.due)) {
			for _, d := range batch.delays {
				d.note(batch.frames, time.Since(batch.arrived))
			}
			for rest := batch.data; len(rest) > 0 && !o.broken; {
				size := o.pacer.admit(ctx, tightestThrottle(o.link), len(rest))
				o.write(rest[:size])
				rest = rest[size:]
			}
		}
		o.room.Release(batch.weight())
	}
}

// write drops data once the peer has gone. The other direction may still have its last words to carry.
func (o *outlet) write(data []byte) {
	if o.link.silent.Load() {
		swallow(o.link, len(data))
		return
	}
	if o.broken {
		return
	}
	if _, err := o.conn.Write(data); err != nil {
		o.broken = true
		o.link.windDown()
	}
}

// drain returns when nothing is held back.
func (o *outlet) drain() {
	if o.line != nil {
		close(o.line)
		o.writing.Wait()
		o.line = nil
	}
}

// finish passes on the end of the stream.
func (o *outlet) finish() {
	o.drain()
	if !o.link.silent.Load() {
		_ = o.conn.CloseWrite()
		o.link.windDown()
	}
}
