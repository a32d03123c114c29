package tap_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/wire"
)

func only(name string) func(string) bool {
	return func(client string) bool { return client == name }
}

func evidence(handle tap.Handle) func() string {
	return func() string {
		if text, bit := handle.Evidence(); bit {
			return text
		}
		return "none"
	}
}

func ack(tag uint64) []byte {
	return method(1, wire.NewMethod(wire.BasicAck).LongLong(tag).Octet(0))
}

func publishMethod(exchange, key string) []byte {
	return method(1, wire.NewMethod(wire.BasicPublish).Short(0).ShortString(exchange).ShortString(key).Octet(0))
}

func TestNoFaultHasEvidenceUntilItBites(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("bystander")
	r.connect("idle")
	handles := []tap.Handle{
		r.Delay(only("idle"), time.Second, 0), r.Delay(nil, 0, 0),
		r.Throttle(only("idle"), 1), r.Throttle(nil, 1<<30),
		r.Reset(only("absent")),
	}
	for _, point := range []tap.Point{tap.BeforePublish, tap.MidBody, tap.BeforeConfirm, tap.BeforeAck} {
		handles = append(handles, r.CutAt(only("idle"), point))
	}
	handles = append(handles, r.BlackHole(only("idle")))
	client.send(publishMethod("", "q"), body("text"), ack(1))
	broker.receives(publishMethod("", "q"), body("text"), ack(1))
	broker.send(ack(1))
	client.receives(ack(1))
	for i, handle := range handles {
		handle.Remove()
		r.Expect(evidence(handle)()).To(Equal("none"), "fault %d", i)
	}
}

func TestDelayKeepsOrderAndHoldsFramesSideBySide(t *testing.T) {
	r := newRig(t, "a")
	delay := r.Delay(nil, 200*time.Millisecond, 100*time.Millisecond)
	client, broker := r.connect("new")
	// One after another, these batches would outlast the peers' patience.
	const frames = 200
	for i := range frames {
		client.send(body(fmt.Sprint(i)))
		time.Sleep(time.Millisecond)
	}
	for i := range frames {
		broker.receives(body(fmt.Sprint(i)))
	}
	r.Expect(evidence(delay)()).To(HavePrefix("delayed 201 frames by"))
	client.send(body("held"))
	delay.Remove()
	client.send(body("free"))
	broker.receives(body("held"), body("free"))
}

func TestTheLowestThrottleBitesAndComposesWithDelay(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	loose, tight, delay := r.Throttle(nil, 1<<20), r.Throttle(nil, 100_000), r.Delay(nil, time.Millisecond, 0)
	large := body(strings.Repeat("x", 40_000))
	broker.send(large)
	client.receives(large)
	r.Expect(evidence(tight)()).To(MatchRegexp(`held back \d+ bytes for \S+ in all, to keep a cap of 100000 a second`))
	r.Expect(evidence(loose)()).To(Equal("none"))
	r.Expect(evidence(delay)()).To(HavePrefix("delayed 1 frames"))
}

func TestResetReachesBothEndsUntilRemoved(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	reset := r.Reset(only("c"))
	client.ends(syscall.ECONNRESET)
	broker.ends(syscall.ECONNRESET)
	client, _ = r.introduce("c")
	client.ends(syscall.ECONNRESET)
	reset.Remove()
	passesBothWays(r.connect("c"))
	r.Expect(evidence(reset)()).To(Equal("connections reset: 2"))
}

func TestBlackHoleHidesEvenTheEndOfAConnection(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	hole := r.BlackHole(nil)
	client.send(heartbeat())
	broker.send(heartbeat())
	r.Eventually(evidence(hole)).Should(Equal("swallowed 16 bytes (connections: 1); neither side gave up"))
	r.Expect(broker.Close()).To(Succeed())
	r.Eventually(evidence(hole)).Should(ContainSubstring(`a, serving "c", gave up after`))
	_ = client.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	client.ends(os.ErrDeadlineExceeded)

	again, itsBroker := r.connect("c")
	hole.Remove()
	_ = client.SetReadDeadline(time.Now().Add(patience))
	client.ends(io.EOF)
	passesBothWays(again, itsBroker)
	r.Expect(evidence(hole)()).NotTo(ContainSubstring(`client "c"`))
}

func TestResetEndsALinkInABlackHole(t *testing.T) {
	r := newRig(t, "a")
	client, broker := r.connect("c")
	r.BlackHole(nil)
	r.Reset(nil).Remove()
	client.ends(syscall.ECONNRESET)
	broker.ends(syscall.ECONNRESET)
}

func TestACutPassesAllBeforeItsFrameAndNothingAfter(t *testing.T) {
	for _, c := range []struct {
		point  tap.Point
		frame  []byte
		passed int
		what   string
	}{
		{tap.BeforePublish, publishMethod("x", "k"), 0, `withheld basic.publish to exchange "x" with key "k"`},
		{tap.MidBody, body("abcdef"), 10, "passed 3 of the 6 bytes of a body frame"},
		{tap.BeforeAck, ack(7), 0, "withheld the client's basic.ack of tag 7"},
		{tap.BeforeConfirm, ack(7), 0, "withheld the broker's basic.ack of tag 7"},
	} {
		r := newRig(t, "a")
		cut := r.CutAt(nil, c.point)
		connect := func() (sender, receiver peer) {
			if sender, receiver = r.connect("c"); c.point == tap.BeforeConfirm {
				return receiver, sender
			}
			return sender, receiver
		}
		sender, receiver := connect()
		receiver.send(c.frame)
		sender.receives(c.frame)
		sender.send(heartbeat(), c.frame, heartbeat())
		r.Expect(io.ReadAll(receiver)).To(Equal(append(heartbeat(), c.frame[:c.passed]...)))
		sender.ends(io.EOF)
		r.Expect(evidence(cut)()).To(Equal(fmt.Sprintf(`cut the link of "c" to a %s: %s on channel 1`, c.point, c.what)))

		sender, receiver = connect()
		sender.send(c.frame)
		receiver.receives(c.frame)
	}
}
