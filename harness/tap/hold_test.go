package tap_test

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/wire"
)

func deliver() []byte { return method(1, wire.NewMethod(wire.BasicDeliver)) }

func TestHeldDeliveriesLetConfirmsPassAndFollowAtTheEnd(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("app")
	hold := r.HoldDeliveries(nil)
	broker.send(deliver(), body("one"), ack(1), deliver(), heartbeat(), body("two"))
	client.receives(ack(1), heartbeat())
	r.Expect(evidence(hold)()).To(Equal("deliveries held back: 2"))
	hold.Remove()
	client.receives(deliver(), body("one"), deliver(), body("two"))
	passesBothWays(client, broker)
}

func TestAHoldIsNeitherOvertakenByTheEndOfASubscriptionNorUnbounded(t *testing.T) {
	cancel, large := method(1, wire.NewMethod(wire.BasicCancel)), body(strings.Repeat("x", 5<<20))
	for _, last := range [][]byte{cancel, large} {
		r := newRig(t, "a")
		client, broker := r.connect("app")
		r.HoldDeliveries(nil)
		broker.send(deliver(), body("one"), last)
		client.receives(deliver(), body("one"), last)
	}
}

func TestWhatIsHeldEndsWithItsConnectionExceptUnderAutoAck(t *testing.T) {
	closing := method(0, wire.NewMethod(wire.ConnectionClose))
	for flags, arrives := range map[uint8][][]byte{0: {closing}, 2: {deliver(), closing}} {
		r := newRig(t, "a")
		client, broker := r.connect("app")
		consume := method(1, wire.NewMethod(wire.BasicConsume).Short(0).ShortString("q").ShortString("").Octet(flags))
		client.send(consume)
		broker.receives(consume)
		hold := r.HoldDeliveries(nil)
		broker.send(deliver(), closing)
		client.receives(arrives...)
		hold.Remove()
		r.Expect(broker.Close()).To(Succeed())
		client.ends(io.EOF)
	}
}

func TestACutBeforeADelivery(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("app")
	cut := r.CutAt(nil, tap.BeforeDelivery)
	broker.send(ack(1), deliver(), body("one"))
	client.receives(ack(1))
	client.ends(io.EOF)
	r.Expect(evidence(cut)()).To(ContainSubstring("withheld a delivery"))
}
