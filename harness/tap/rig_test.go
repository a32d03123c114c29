package tap_test

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/wire"
)

const patience = 10 * time.Second

// peer is one end of a connection, which a test plays by hand.
type peer struct {
	*net.TCPConn
	g      *WithT
	frames *wire.Reader
}

func newPeer(t testing.TB, conn net.Conn) peer {
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return peer{conn.(*net.TCPConn), NewWithT(t), wire.NewReader(conn)}
}

func (p peer) send(frames ...[]byte) {
	p.g.THelper()
	p.g.Expect(p.Write(bytes.Join(frames, nil))).Error().NotTo(HaveOccurred())
}

func (p peer) next() []byte {
	p.g.THelper()
	frame, err := p.frames.Next()
	p.g.Expect(err).NotTo(HaveOccurred())
	return bytes.Clone(frame)
}

func (p peer) receives(frames ...[]byte) {
	p.g.THelper()
	for _, frame := range frames {
		p.g.Expect(p.next()).To(Equal(frame))
	}
}

func (p peer) ends(cause error) {
	p.g.THelper()
	p.g.Expect(p.frames.Next()).Error().To(MatchError(cause))
}

func method(channel uint16, payload *wire.Encoder) []byte {
	frame, _ := payload.Frame(wire.MethodFrame, channel)
	return frame
}

func heartbeat() []byte { return wire.AppendFrame(nil, wire.HeartbeatFrame, 0) }

func body(text string) []byte { return wire.AppendFrame(nil, wire.BodyFrame, 1, []byte(text)) }

// rig is a tap in front of pretend nodes.
type rig struct {
	*tap.Tap
	*WithT
	t       testing.TB
	log     *gbytes.Buffer
	greeted chan net.Conn
	knocks  chan string
}

// newRig starts a node for each name. Like published ports, "dead" accepts and hangs up, and
// "paused" accepts and says nothing.
func newRig(t testing.TB, names ...string) *rig {
	r := &rig{WithT: NewWithT(t), t: t, log: gbytes.NewBuffer(), greeted: make(chan net.Conn, 64), knocks: make(chan string, 64)}
	r.SetDefaultEventuallyTimeout(patience)
	var nodes []tap.Node
	for _, name := range names {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = listener.Close() })
		nodes = append(nodes, tap.Node{Name: name, Addr: listener.Addr().String()})
		go r.playNode(name, listener)
	}
	var err error
	r.Tap, err = tap.Listen("127.0.0.1:0", nodes, r.log)
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(r.Close)
	return r
}

func (r *rig) playNode(name string, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		switch name {
		case "paused":
			r.knocks <- name
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		case "dead":
			_ = conn.Close()
		default:
			_, _ = io.ReadFull(conn, make([]byte, len(wire.ProtocolHeader)))
			_, _ = conn.Write(method(0, wire.NewMethod(wire.ConnectionStart)))
			r.greeted <- conn
		}
	}
}

func (r *rig) dial(opening string) peer {
	conn, err := net.DialTCP("tcp", nil, r.Addr())
	r.Expect(err).NotTo(HaveOccurred())
	client := newPeer(r.t, conn)
	client.send([]byte(opening))
	return client
}

// introduce goes as far as sending start-ok.
func (r *rig) introduce(name string) (client, broker peer) {
	client = r.dial(wire.ProtocolHeader)
	client.receives(method(0, wire.NewMethod(wire.ConnectionStart)))
	client.send(method(0, wire.NewMethod(wire.ConnectionStartOk).Table(wire.Table{{Name: "connection_name", Value: name}}).
		ShortString("PLAIN").LongString("\x00user\x00secret").ShortString("en_US")))
	return client, newPeer(r.t, <-r.greeted)
}

func (r *rig) connect(name string) (client, broker peer) {
	client, broker = r.introduce(name)
	r.Expect(wire.Frame(broker.next()).Method()).To(Equal(wire.ConnectionStartOk))
	return client, broker
}

func passesBothWays(client, broker peer) {
	client.g.THelper()
	client.send(heartbeat())
	broker.receives(heartbeat())
	broker.send(heartbeat())
	client.receives(heartbeat())
}
