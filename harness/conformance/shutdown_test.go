//go:build broker

package conformance_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/wire"
)

// playBroker answers a publisher up to the given method, and writes extra together with that answer.
func playBroker(conn net.Conn, last wire.Method, extra wire.Frame) error {
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadFull(conn, make([]byte, len(wire.ProtocolHeader))); err != nil {
		return err
	}
	answers := map[wire.Method]*wire.Encoder{
		wire.ConnectionStartOk: wire.NewMethod(wire.ConnectionTune).Short(8).Long(131072).Short(0),
		wire.ConnectionOpen:    wire.NewMethod(wire.ConnectionOpenOk).ShortString(""),
		wire.ChannelOpen:       wire.NewMethod(wire.ChannelOpenOk).LongString(""),
		wire.ConfirmSelect:     wire.NewMethod(wire.ConfirmSelectOk),
	}
	// pika asks for confirms only where the broker says that it has them.
	properties := wire.Table{{Name: "capabilities", Value: wire.Table{{Name: "publisher_confirms", Value: true}, {Name: "basic.nack", Value: true}}}}
	out, _ := wire.NewMethod(wire.ConnectionStart).Octet(0).Octet(9).Table(properties).LongString("PLAIN").LongString("en_US").Frame(wire.MethodFrame, 0)
	for frames := wire.NewReader(conn); ; {
		if _, err := conn.Write(out); err != nil {
			return err
		}
		asked, err := frames.Next()
		if err != nil {
			return err
		}
		if out = nil; answers[asked.Method()] != nil {
			out, _ = answers[asked.Method()].Frame(wire.MethodFrame, asked.Channel())
		}
		if asked.Method() == last {
			_, err := conn.Write(append(out, extra...))
			return err
		}
	}
}

// A node that stops can put its connection.close right behind an answer, and then one read brings both.
func TestPublishersComeBackAfterACloseRightBehindAnAnswer(t *testing.T) {
	g := NewWithT(t)
	cache, err := harness.CacheDir()
	g.Expect(err).NotTo(HaveOccurred())
	runtimes, err := client.Setup(t.Context(), cache, nil)
	g.Expect(err).NotTo(HaveOccurred())
	shutdown, _ := wire.NewMethod(wire.ConnectionClose).Short(320).ShortString("shutdown").Long(0).Frame(wire.MethodFrame, 0)

	for _, language := range []client.Language{client.Go, client.Node, client.Python} {
		for _, last := range []wire.Method{wire.ConnectionOpen, wire.ChannelOpen, wire.ConfirmSelect} {
			t.Run(fmt.Sprint(language, " ", last), func(t *testing.T) {
				g := NewWithT(t)
				listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
				g.Expect(err).NotTo(HaveOccurred())
				defer listener.Close()
				broker := client.Broker{Port: listener.Addr().(*net.TCPAddr).Port}
				process, err := runtimes.Start(t.Context(), client.Launch{Language: language, Role: client.Publisher, Name: "p", Broker: broker})
				g.Expect(err).NotTo(HaveOccurred())
				defer process.Kill()

				play := func(last wire.Method, extra wire.Frame) {
					_ = listener.SetDeadline(time.Now().Add(30 * time.Second))
					conn, err := listener.Accept()
					g.Expect(err).NotTo(HaveOccurred())
					t.Cleanup(func() { _ = conn.Close() })
					g.Expect(playBroker(conn, last, extra)).To(Succeed())
				}
				play(last, shutdown)
				play(wire.ConfirmSelect, nil)
				g.Expect(process.Health(t.Context())).To(HaveField("Connected", true))
			})
		}
	}
}
