// Package tap is the one stable AMQP address between clients and nodes. It passes each connection
// to a live node and reads the frames as they go by, so it can break a link at an exact frame.
package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"time"
)

// Link is one client's open connection.
type Link struct {
	Client string // the connection_name that it gave, or ""
	Node   string
}

// Tap listens for clients. Its methods may be called from any goroutine.
type Tap struct {
	listener net.Listener
	nodes    *nodeSet
	observe  func(Peer) Observer
	log      *log.Logger
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	links   []*link // those whose client has introduced itself, oldest first
	applied []*applied
}

// Listen serves clients on addr, such as "127.0.0.1:0", and describes their connections in logTo.
func Listen(addr string, nodes []Node, logTo io.Writer) (*Tap, error) {
	return ListenObserved(addr, nodes, logTo, func(Peer) Observer { return passThrough{} })
}

// ListenObserved is Listen with an observer for each connection.
func ListenObserved(addr string, nodes []Node, logTo io.Writer, observe func(Peer) Observer) (*Tap, error) {
	if len(nodes) == 0 {
		return nil, errors.New("the tap needs at least one node")
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("the tap cannot listen: %w", err)
	}
	if logTo == nil {
		logTo = io.Discard
	}
	ctx, stop := context.WithCancel(context.Background())
	t := &Tap{listener: listener, nodes: newNodeSet(nodes), observe: observe, log: log.New(logTo, "", log.Ltime|log.Lmicroseconds), stop: stop}
	t.running.Go(func() { t.accept(ctx) })
	return t, nil
}

// Addr is where clients connect.
func (t *Tap) Addr() *net.TCPAddr { return t.listener.Addr().(*net.TCPAddr) }

// Close ends every connection, and returns when the tap's goroutines have ended.
func (t *Tap) Close() {
	t.stop()
	_ = t.listener.Close()
	t.running.Wait()
}

// Pin sends new connections only to this node, live or not. "" unpins. Open connections stay.
func (t *Tap) Pin(node string) { t.nodes.pin(node) }

// Links lists the connections that carry traffic, oldest first.
func (t *Tap) Links() []Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	var links []Link
	for _, l := range t.links {
		if l.carries() {
			links = append(links, l.Link)
		}
	}
	return links
}

func (t *Tap) accept(ctx context.Context) {
	for {
		conn, err := t.listener.Accept()
		if err == nil {
			t.running.Go(func() { t.serve(ctx, conn.(*net.TCPConn)) })
			continue
		}
		// Running out of file descriptors passes, so only Close ends the loop.
		if !sleep(ctx, 100*time.Millisecond) {
			return
		}
		t.log.Printf("cannot accept a connection: %v", err)
	}
}

func (t *Tap) serve(ctx context.Context, client *net.TCPConn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer client.Close()
	context.AfterFunc(ctx, func() { _ = client.Close() })

	l, err := t.handshake(ctx, client)
	if err != nil {
		// A port check connects and leaves without a word.
		if !errors.Is(err, errSaidNothing) && ctx.Err() == nil {
			t.log.Printf("closed the connection from %s: %v", client.RemoteAddr(), err)
		}
		return
	}
	defer l.broker.Close()
	l.end = end
	t.enrol(l)
	t.log.Printf("%v is open", l)
	l.run(ctx)
	l.observer.Close(l.hungUp)
	t.log.Printf("%v is closed", l)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.links = slices.DeleteFunc(t.links, func(other *link) bool { return other == l })
}

func (t *Tap) enrol(l *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.links = append(t.links, l)
	for _, a := range t.applied {
		a.reach(l)
	}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, duration time.Duration) bool {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
