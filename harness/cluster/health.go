package cluster

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
)

// askLimit bounds a question to a node, which a partition can leave hanging for a minute.
const askLimit = 10 * time.Second

//go:embed erlang/view.erl
var viewCode string

// View is the cluster as one node sees it. Nodes go by their Erlang names.
type View struct {
	Version     string
	Members     []string
	Running     []string
	Partitioned []string
	Alarms      []string
	Maintenance bool
	VHosts      []string
	// StoppedVHosts exist but do not run on this node.
	StoppedVHosts []string
	Connections   int
}

// View asks the node for its own view. It fails unless RabbitMQ has booted there.
func (n *Node) View(ctx context.Context) (view View, err error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	return view, n.Eval(ctx, &view, viewCode)
}

// AwaitHealthy waits until every node serves clients, sees all its peers, and has no partition or alarm.
func (c *Cluster) AwaitHealthy(ctx context.Context) error {
	return await.Until(ctx, bootLimit, "a healthy cluster", func(ctx context.Context) error {
		return Each(ctx, c.Nodes, func(n *Node, ctx context.Context) error { return errorOf(n.healthyView(ctx)) })
	})
}

func (n *Node) healthyView(ctx context.Context) (View, error) {
	if exits := n.Exits(); !n.Up() && len(exits) > 0 && !exits[len(exits)-1].Asked {
		return View{}, await.Hopeless(fmt.Errorf("%s died with exit code %d", n.Name, exits[len(exits)-1].Code))
	}
	view, err := n.View(ctx)
	if err != nil {
		return view, err
	}
	if problem := view.problem(n.members()); problem != "" {
		return view, fmt.Errorf("%s %s", n.Name, problem)
	}
	return view, n.Greets(ctx)
}

func (v View) problem(members []string) string {
	same := func(names []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(members)))
	}
	switch {
	case !same(v.Members):
		return fmt.Sprint("is clustered with ", v.Members)
	case !same(v.Running):
		return fmt.Sprint("sees only ", v.Running, " running")
	case len(v.Partitioned) > 0:
		return fmt.Sprint("is partitioned from ", v.Partitioned)
	case len(v.Alarms) > 0:
		return fmt.Sprint("has the alarms ", v.Alarms)
	case v.Maintenance:
		return "is in maintenance"
	case len(v.StoppedVHosts) > 0:
		return fmt.Sprint("does not run the virtual hosts ", v.StoppedVHosts)
	}
	return ""
}
