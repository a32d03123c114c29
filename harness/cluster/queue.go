package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"
)

//go:embed erlang/queues.erl
var queuesCode string

// ErrNoSuchQueue means that every node that answered knows no queue of that name.
var ErrNoSuchQueue = errors.New("no such queue")

// QueueView is a queue as one node sees it. Nodes go by their Erlang names.
type QueueView struct {
	Type    string   `json:"type"`
	Leader  string   `json:"leader"`
	Members []string `json:"members"`
	// Leads and Following are what this node's own replica does.
	Leads     bool `json:"leads"`
	Following bool `json:"following"`
	// Messages counts those that are ready, unacknowledged, or on their way to a dead-letter queue.
	Messages int `json:"messages"`
	// Term, Position and Written place a quorum queue's or a stream's replica in its log.
	Term     int `json:"term,omitzero"`
	Position int `json:"position,omitzero"`
	Written  int `json:"written,omitzero"`
	// SyncedMirrors is the broker's word on a classic queue.
	SyncedMirrors []string `json:"syncedMirrors,omitzero"`
	Trouble       string   `json:"trouble,omitzero"`
}

// Queues is a virtual host's queues as each node that answered saw them.
type Queues struct {
	// Views has node names, then queue names, for keys.
	Views map[string]map[string]QueueView `json:"views"`
	// Silent says why the other nodes gave no answer.
	Silent map[string]string `json:"silent,omitzero"`

	cluster *Cluster
}

// Queues asks nodes, by default all, about a virtual host's queues.
func (c *Cluster) Queues(ctx context.Context, vhost string, nodes ...*Node) Queues {
	if len(nodes) == 0 {
		nodes = c.Nodes
	}
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	queues := Queues{Views: map[string]map[string]QueueView{}, Silent: map[string]string{}, cluster: c}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, node := range nodes {
		asking.Go(func() {
			var views map[string]QueueView
			err := node.Eval(ctx, &views, queuesCode, vhost)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				queues.Silent[node.Name] = err.Error()
			} else {
				queues.Views[node.Name] = views
			}
		})
	}
	asking.Wait()
	return queues
}

// Leader is the node that leads a queue, with its view. Its own word is not enough, because a
// leader that is cut off keeps saying so: most of the nodes that know the queue must agree.
func (q Queues) Leader(queue string) (*Node, QueueView, error) {
	views, votes := map[string]QueueView{}, map[string]int{}
	for node, all := range q.Views {
		if view, known := all[queue]; known {
			views[node] = view
			if view.Leader != "" {
				votes[view.Leader]++
			}
		}
	}
	if len(views) == 0 && len(q.Views) > 0 {
		return nil, QueueView{}, fmt.Errorf("%w: %s", ErrNoSuchQueue, queue)
	}
	for name, view := range views {
		node := q.cluster.Node(name)
		needed := len(view.Members)/2 + 1
		if view.Type == "classic" {
			needed = len(views)/2 + 1
		}
		if view.Leads && votes[node.ErlangName()] >= needed {
			return node, view, nil
		}
	}
	return nil, QueueView{}, fmt.Errorf("%s has no agreed, live leader: %+v; silent: %v", queue, views, q.Silent)
}
