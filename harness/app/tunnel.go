package app

import (
	"bufio"
	"context"
	_ "embed"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

//go:embed relay.erl
var relayCode string

const (
	relayReady = "the relay is ready"
	// tunnelPort is the first of the relay's own ports, below those that Linux hands out by itself.
	tunnelPort       = 29000
	spareConnections = 4
)

// tunnel takes the connections that containers make to the relay. stoat only ever dials, so it
// listens on no address that a container could reach.
type tunnel struct {
	relay string
	// target says where to pass the connections from one container's address.
	target  func(ctx context.Context, from string) string
	running sync.WaitGroup
}

func (t *tunnel) start(ctx context.Context) {
	for range spareConnections {
		t.running.Go(func() {
			for ctx.Err() == nil {
				if err := t.takeOne(ctx); err != nil {
					pause(ctx, 100*time.Millisecond)
				}
			}
		})
	}
}

func (t *tunnel) takeOne(ctx context.Context) error {
	spare, hangUp, err := dial(ctx, t.relay)
	if err != nil {
		return err
	}
	client := bufio.NewReader(spare)
	from, err := client.ReadSlice('\n')
	if err != nil {
		hangUp()
		return err
	}
	t.running.Go(func() {
		defer hangUp()
		broker, leave, err := dial(ctx, t.target(ctx, strings.TrimSpace(string(from))))
		if err != nil {
			return
		}
		defer leave()
		var both sync.WaitGroup
		both.Go(func() { carry(broker, client) })
		carry(spare, broker)
		both.Wait()
	})
	return nil
}

func carry(to *net.TCPConn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
	}
	_ = to.CloseWrite()
}

// dial makes a connection that also ends with ctx.
func dial(ctx context.Context, address string) (_ *net.TCPConn, hangUp func(), err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	forget := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return conn.(*net.TCPConn), func() { forget(); _ = conn.Close() }, nil
}
