package tap

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/wire"
)

const (
	// A published port accepts connections for a broker that is dead, paused or booting, so only
	// a connection.start shows a live node.
	answerWithin = time.Second
	// With no other node to try, a busy one is worth waiting for.
	onlyNodeAnswersWithin = 5 * time.Second
	// For this long after a failure, a node is tried last.
	suspectFor = 10 * time.Second
)

// Node is a broker and its AMQP address, as host:port.
type Node struct {
	Name string
	Addr string
}

// nodeSet chooses the node for each new connection.
type nodeSet struct {
	all []Node

	mu       sync.Mutex
	pinned   string
	turn     int
	failedAt map[string]time.Time
}

func newNodeSet(nodes []Node) *nodeSet {
	return &nodeSet{all: slices.Clone(nodes), failedAt: map[string]time.Time{}}
}

func (s *nodeSet) pin(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned = node
}

// candidates is the order in which to try the nodes: the sound ones in turn, then the suspects.
func (s *nodeSet) candidates() ([]Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sound, suspect []Node
	for _, node := range s.all {
		switch {
		case s.pinned != "" && node.Name != s.pinned:
		case time.Since(s.failedAt[node.Name]) < suspectFor:
			suspect = append(suspect, node)
		default:
			sound = append(sound, node)
		}
	}
	if len(sound)+len(suspect) == 0 {
		return nil, fmt.Errorf("the tap is pinned to %q, which is not one of its nodes", s.pinned)
	}
	slices.SortFunc(suspect, func(a, b Node) int { return s.failedAt[a.Name].Compare(s.failedAt[b.Name]) })
	first := s.turn % max(len(sound), 1)
	s.turn++
	return slices.Concat(sound[first:], sound[:first], suspect), nil
}

func (s *nodeSet) noteAnswer(node Node, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.failedAt, node.Name)
	} else {
		s.failedAt[node.Name] = time.Now()
	}
}

// greeting is a connection to a node that has answered with connection.start.
type greeting struct {
	node   string
	conn   *net.TCPConn
	frames *wire.Reader
	start  wire.Frame
}

// connect finds a live node. The connection closes when ctx ends.
func (s *nodeSet) connect(ctx context.Context) (greeting, error) {
	candidates, err := s.candidates()
	if err != nil {
		return greeting{}, err
	}
	patience := answerWithin
	if len(candidates) == 1 {
		patience = onlyNodeAnswersWithin
	}
	var failures []string
	for _, node := range candidates {
		answer, err := greet(ctx, node, time.Now().Add(patience))
		s.noteAnswer(node, err)
		if err == nil {
			return answer, nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", node.Name, err))
	}
	return greeting{}, fmt.Errorf("no node is live (%s)", strings.Join(failures, "; "))
}

func greet(ctx context.Context, node Node, deadline time.Time) (greeting, error) {
	conn, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, "tcp", node.Addr)
	if err != nil {
		return greeting{}, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	answer := greeting{node: node.Name, conn: conn.(*net.TCPConn), frames: wire.NewReader(conn)}
	_ = conn.SetDeadline(deadline)
	if _, err = io.WriteString(conn, wire.ProtocolHeader); err == nil {
		answer.start, err = expect(answer.frames, wire.ConnectionStart, "connection.start")
	}
	if err != nil {
		_ = conn.Close()
		return greeting{}, err
	}
	return answer, conn.SetDeadline(time.Time{})
}
