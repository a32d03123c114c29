package probe

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/wire"
)

// confirmAndDie is a broker that takes a full window, confirms all but the last of it, and is gone.
func confirmAndDie(link net.Conn) {
	defer link.Close()
	send := func(channel uint16, method *wire.Encoder) {
		frame, _ := method.Frame(wire.MethodFrame, channel)
		_, _ = link.Write(frame)
	}
	_, _ = io.CopyN(io.Discard, link, int64(len("AMQP0091")))
	send(0, wire.NewMethod(wire.ConnectionStart).Octet(0).Octet(9).Table(nil).LongString("PLAIN").LongString("en_US"))
	for frames, bodies := wire.NewReader(link), 0; bodies < window; {
		frame, err := frames.Next()
		switch {
		case err != nil:
			return
		case frame.Type() == wire.BodyFrame:
			bodies++
		case frame.Method() == wire.ConnectionStartOk:
			send(0, wire.NewMethod(wire.ConnectionTune).Short(1).Long(1<<17).Short(0))
		case frame.Method() == wire.ConnectionOpen:
			send(0, wire.NewMethod(wire.ConnectionOpenOk).ShortString(""))
		case frame.Method() == wire.ChannelOpen:
			send(1, wire.NewMethod(wire.ChannelOpenOk).LongString(""))
		case frame.Method() == wire.ConfirmSelect:
			send(1, wire.NewMethod(wire.ConfirmSelectOk))
		}
	}
	send(1, wire.NewMethod(wire.BasicAck).LongLong(window-1).Octet(1))
}

func TestConfirmsThatComeWithTheEndOfTheLinkAreRecorded(t *testing.T) {
	g := NewWithT(t)
	near, far := net.Pipe()
	go confirmAndDie(far)
	connection, err := amqp.Open(near, amqp.Config{SASL: []amqp.Authentication{&amqp.PlainAuth{}}})
	g.Expect(err).NotTo(HaveOccurred())
	gone, recorded := connection.NotifyClose(make(chan *amqp.Error, 1)), map[history.Type]int{}
	record := func(event history.Event) {
		if recorded[event.Type]++; event.Type == history.Confirm {
			g.Eventually(gone, "5s").Should(BeClosed()) // so that the other confirms wait beside the end
		}
	}
	q := &Queue{}
	p := &publisher{Traffic: &Traffic{record: record}, vhost: &vhost{routes: []*route{{queues: []*Queue{q}}}}, unanswered: make([]atomic.Int32, 1), sent: make([]int, 1)}
	p.rounds.Store(window)

	g.Expect(p.publishOn(t.Context(), connection, "1")).NotTo(Succeed())
	g.Expect(recorded).To(And(HaveKeyWithValue(history.Confirm, window-1), Not(HaveKey(history.Nack))))
	g.Expect(q.owed()).To(BeEquivalentTo(window - 1))
	g.Expect(p.unanswered[0].Load()).To(BeZero())
}
