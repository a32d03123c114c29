package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/wire"
)

const (
	// The broker's own default handshake_timeout.
	handshakeWithin = 10 * time.Second
	// The header of AMQP 0-9, which the broker takes for 0-9-1.
	olderProtocolHeader = "AMQP\x01\x01\x00\x09"
)

var errSaidNothing = errors.New("the client said nothing")

// handshake brings a client and a live node together, as far as the start-ok that names the client.
func (t *Tap) handshake(ctx context.Context, client *net.TCPConn) (*link, error) {
	_ = client.SetDeadline(time.Now().Add(handshakeWithin))
	if err := readProtocolHeader(client); err != nil {
		return nil, err
	}
	broker, err := t.nodes.connect(ctx)
	if err != nil {
		return nil, err
	}
	_ = client.SetDeadline(time.Now().Add(handshakeWithin))
	if _, err := client.Write(broker.start); err != nil {
		return nil, err
	}
	frames := wire.NewReader(client)
	startOk, err := expect(frames, wire.ConnectionStartOk, "connection.start-ok")
	if err != nil {
		return nil, err
	}
	arguments := startOk.Arguments()
	properties := arguments.Table()
	name, _ := properties.Get("connection_name")

	l := &link{Node: broker.node, client: client, broker: broker.conn, startOk: startOk, log: t.log}
	l.Client, _ = name.(string)
	l.up = newPump(l, fromClient, frames, broker.conn)
	l.down = newPump(l, fromBroker, broker.frames, client)
	l.observer = t.observe(Peer{client.RemoteAddr(), properties})
	_ = client.SetDeadline(time.Time{})
	return l, nil
}

func readProtocolHeader(client io.ReadWriter) error {
	buffer := make([]byte, len(wire.ProtocolHeader))
	n, _ := io.ReadFull(client, buffer)
	switch header := string(buffer[:n]); header {
	case "":
		return errSaidNothing
	case wire.ProtocolHeader, olderProtocolHeader:
		return nil
	default:
		// The protocol asks a server to answer a header that it refuses with its own.
		_, _ = io.WriteString(client, wire.ProtocolHeader)
		return fmt.Errorf("it is not AMQP 0-9-1: %s", describeProtocol(header))
	}
}

func describeProtocol(header string) string {
	verb, _, _ := strings.Cut(header, " ")
	switch {
	case strings.HasPrefix(header, "\x16\x03"):
		return "it speaks TLS, and the tap takes plain amqp:// only"
	case strings.HasPrefix(header, "AMQP") && strings.HasSuffix(header, "\x01\x00\x00"):
		return "it speaks AMQP 1.0"
	case slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "PRI"}, verb):
		return "it speaks HTTP"
	default:
		return fmt.Sprintf("it begins with %q", header)
	}
}

func expect(frames *wire.Reader, method wire.Method, name string) (wire.Frame, error) {
	frame, err := frames.Next()
	if err != nil {
		return nil, fmt.Errorf("no %s: %w", name, err)
	}
	if frame.Method() != method {
		return nil, fmt.Errorf("the first frame is not %s", name)
	}
	return frame, nil
}
