package tap

import (
	"net"

	"github.com/stoat-harness/stoat/harness/wire"
)

// Peer is what a client has shown of itself by the end of its connection.start-ok.
type Peer struct {
	Addr       net.Addr
	Properties wire.Table // such as connection_name, product and platform
}

// Observer follows one connection from its start-ok on, and may rewrite frames. The two
// directions call it from two goroutines, and a frame is valid only during the call.
type Observer interface {
	// FromClient appends what the broker is to get for a frame. It also sees the frames that a fault
	// keeps from the broker, because the client believes that it sent them.
	FromClient(out []byte, frame wire.Frame) []byte
	// FromBroker appends what the client is to get. It sees no frame that a cut or a black hole withholds.
	FromBroker(out []byte, frame wire.Frame) []byte
	// Flush is called before the frames appended so far leave the tap.
	Flush()
	// Close is called once, after the last frame. hungUp says that the client left a link that still worked.
	Close(hungUp bool)
}

// passThrough is the observer of a plain tap.
type passThrough struct{}

func (passThrough) FromClient(out []byte, frame wire.Frame) []byte { return append(out, frame...) }
func (passThrough) FromBroker(out []byte, frame wire.Frame) []byte { return append(out, frame...) }
func (passThrough) Flush()                                         {}
func (passThrough) Close(bool)                                     {}
