package tap

import (
	"context"
	"fmt"
	"iter"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stoat-harness/stoat/harness/wire"
)

// Once one side has gone, the other has this long to read what is left and hang up.
const windDownWithin = 5 * time.Second

// side is the end of a link that sent something.
type side string

const (
	fromClient side = "client"
	fromBroker side = "broker"
)

// link joins one client connection to one node.
type link struct {
	Link
	client, broker *net.TCPConn
	startOk        wire.Frame // read during the handshake, and not yet passed on
	observer       Observer
	up, down       *pump
	log            *log.Logger
	end            context.CancelFunc // closes both sockets

	faults  atomic.Pointer[[]fault] // replaced, never changed, under the tap's lock
	severed atomic.Bool             // nothing more that is read gets passed on
	silent  atomic.Bool             // nor does anything on its way, nor the end of a connection
	closing atomic.Bool
	autoAck atomic.Bool // the client has subscribed with it
	hungUp  bool        // the client ended it; set by the pump that reads the client
}

func (l *link) String() string {
	return fmt.Sprintf("the link of %q (%s) to %s", l.Client, l.client.RemoteAddr(), l.Node)
}

func (l *link) carries() bool { return !l.severed.Load() && !l.closing.Load() }

func (l *link) run(ctx context.Context) {
	var pumps sync.WaitGroup
	pumps.Go(func() { l.up.run(ctx, l.startOk) })
	pumps.Go(func() { l.down.run(ctx, nil) })
	pumps.Wait()
}

// windDown bounds the life of a link that one side has left. Closing at once could turn into a
// reset that takes the last frames with it, such as the reason in a connection.close.
func (l *link) windDown() {
	if l.silent.Load() || l.closing.Swap(true) {
		return
	}
	deadline := time.Now().Add(windDownWithin)
	_ = l.client.SetDeadline(deadline)
	_ = l.broker.SetDeadline(deadline)
}

func (l *link) currentFaults() []fault {
	if faults := l.faults.Load(); faults != nil {
		return *faults
	}
	return nil
}

// faultsOf yields the faults of one kind that are on a link.
func faultsOf[F fault](l *link) iter.Seq[F] {
	return func(yield func(F) bool) {
		for _, f := range l.currentFaults() {
			if wanted, ok := f.(F); ok && !yield(wanted) {
				return
			}
		}
	}
}
