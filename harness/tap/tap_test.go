package tap_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/wire"
)

func TestConnectionsGoRoundTheNodesUnlessPinned(t *testing.T) {
	r := newRig(t, "a", "b")
	r.connect("1")
	r.connect("2")
	r.Pin("b")
	r.connect("3")
	r.connect("4")
	r.Pin("")
	r.connect("5")
	r.Expect(r.Links()).To(Equal([]tap.Link{
		{Client: "1", Node: "a"}, {Client: "2", Node: "b"}, {Client: "3", Node: "b"}, {Client: "4", Node: "b"}, {Client: "5", Node: "a"},
	}))
	r.Expect(string(r.log.Contents())).NotTo(ContainSubstring("secret"))
}

func TestNodesThatOnlyAcceptArePassedOverAndThenAvoided(t *testing.T) {
	r := newRig(t, "paused", "dead", "live")
	for range 4 {
		passesBothWays(r.connect("c"))
	}
	r.Expect(r.Links()).To(HaveEach(tap.Link{Client: "c", Node: "live"}))
	r.Expect(r.knocks).To(HaveLen(1))
}

func TestWithNoLiveNodeTheClientIsTurnedAway(t *testing.T) {
	r := newRig(t, "dead", "live")
	for pin, reason := range map[string]string{"dead": `no node is live \(dead`, "typo": "not one of its nodes"} {
		r.Pin(pin)
		r.dial(wire.ProtocolHeader).ends(io.EOF)
		r.Eventually(r.log).Should(gbytes.Say(reason))
	}
}

func TestOtherProtocolsCloseOnlyTheirOwnConnection(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("good")
	for opening, reason := range map[string]string{
		"\x16\x03\x01\x02\x00\x01\x00\x01": "speaks TLS", "GET / HT": "speaks HTTP",
		"AMQP\x03\x01\x00\x00": "speaks AMQP 1.0", "CONNECT\n": "begins with",
	} {
		r.Expect(io.ReadAll(r.dial(opening))).To(BeEquivalentTo(wire.ProtocolHeader))
		r.Eventually(r.log).Should(gbytes.Say(reason))
	}
	bad, itsBroker := r.connect("bad")
	bad.send([]byte("\x03\x00\x01\x7f\xff\xff\xff"))
	bad.ends(io.EOF)
	itsBroker.ends(io.EOF)
	r.Expect(r.log).To(gbytes.Say(`"bad".*over the limit`))
	passesBothWays(client, broker)
}

func TestLastWordsArriveBeforeTheEnd(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	r.Delay(nil, 20*time.Millisecond, 0)
	broker.send(body("goodbye"))
	r.Expect(broker.Close()).To(Succeed())
	client.receives(body("goodbye"))
	client.ends(io.EOF)
	r.Eventually(r.Links).Should(BeEmpty())
}

func TestCloseEndsEverythingEvenWhatIsHeld(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	r.Delay(nil, time.Hour, 0)
	client.send(heartbeat())
	r.dial("")
	r.Close()
	broker.ends(io.EOF)
	r.Expect(r.Links()).To(BeEmpty())
}

func TestASlowReaderStopsTheSender(t *testing.T) {
	for _, latency := range []time.Duration{0, time.Hour} {
		r := newRig(t, "a")
		_, broker := r.connect("never reads")
		r.Delay(nil, latency, 0)
		frame := body(strings.Repeat("x", 1<<16))
		var err error
		for sent := 0; err == nil && sent < 128<<20; sent += len(frame) {
			_ = broker.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
			_, err = broker.Write(frame)
		}
		r.Expect(err).To(MatchError(os.ErrDeadlineExceeded))
	}
}

func TestPassingFramesAllocatesNothing(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	r.CutAt(nil, tap.BeforeAck)
	batch := []byte(strings.Repeat(string(body("payload")), 100))
	arrived := make([]byte, len(batch))
	r.Expect(testing.AllocsPerRun(100, func() {
		_, _ = client.Write(batch)
		_, _ = io.ReadFull(broker.TCPConn, arrived)
	})).To(BeZero())
	r.Expect(arrived).To(Equal(batch))
}
