// Package fault is the catalogue of things that can go wrong, a file each. A fault is injected,
// shows measured evidence that it bit, and is healed.
package fault

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/tap"
)

// Fault is an action with the words that a history has for it. It is injected once.
type Fault struct {
	Kind, Target string
	Action
}

// Action is what a fault does.
type Action interface {
	Inject(context.Context, *Stage) error
	// Evidence says what was measured, or returns Absent with what it saw instead. It is asked before
	// Inject, when it must find nothing and may take a baseline, and then until it finds some.
	Evidence(context.Context, *Stage) (string, error)
	// Heal also runs after an Inject that failed half way.
	Heal(context.Context, *Stage) error
}

// Stage is what a fault can act on.
type Stage struct {
	// ID is the fault's own, and is safe in the name of a file or a firewall table.
	ID      string
	Cluster *cluster.Cluster
	VHost   string
	Tap     *tap.Tap
	// Clients lists the client processes that run.
	Clients func() []*client.Process
	// Unsettled is how many of a client's messages await a confirm or an acknowledgement.
	Unsettled func(client string) int
	// Note, if set, tells the verdict's reader of a step that an operator had to take.
	Note func(text string)
	// AwaitConfirms, if set, waits until the publishers that keep queues under load have got further.
	AwaitConfirms func(context.Context) error
}

func (s *Stage) note(text string) {
	if s.Note != nil {
		s.Note(text)
	}
}

// Queue is a queue of the stage's virtual host.
type Queue interface{ Name() string }

// Client is a publisher or consumer that can be started again with the same work.
type Client interface {
	Process() *client.Process
	Restart(context.Context) error
}

func names(nodes []*cluster.Node) string {
	all := make([]string, len(nodes))
	for index, node := range nodes {
		all[index] = node.Name
	}
	return strings.Join(all, ", ")
}

// fromEach gathers evidence that every one of the nodes must show.
func fromEach(ctx context.Context, nodes []*cluster.Node, look func(*cluster.Node, context.Context) (string, error)) (string, error) {
	var found sync.Map
	err := cluster.Each(ctx, nodes, func(node *cluster.Node, ctx context.Context) error {
		evidence, err := look(node, ctx)
		found.Store(node, evidence)
		return err
	})
	all := make([]string, len(nodes))
	for index, node := range nodes {
		evidence, _ := found.Load(node)
		all[index] = fmt.Sprint(node.Name, " ", evidence)
	}
	return strings.Join(all, "; "), err
}
