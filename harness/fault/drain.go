package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Drain puts a node into maintenance: it closes its clients' connections and hands over what it leads.
func Drain(node *cluster.Node) Fault { return Fault{"drain", node.Name, drain{node}} }

type drain struct{ node *cluster.Node }

func (d drain) Inject(ctx context.Context, _ *Stage) error {
	return d.node.Eval(ctx, nil, `ok = rabbit_maintenance:drain()`)
}

func (d drain) Evidence(ctx context.Context, _ *Stage) (string, error) {
	view, err := d.node.View(ctx)
	if err != nil {
		return "", err
	}
	if !view.Maintenance || view.Connections > 0 || d.node.Greets(ctx) == nil {
		return "", Absent("%s has %d connections; in maintenance: %t", d.node, view.Connections, view.Maintenance)
	}
	return "in maintenance, with no connections, and refusing new ones", nil
}

func (d drain) Heal(ctx context.Context, _ *Stage) error {
	return d.node.Eval(ctx, nil, `ok = rabbit_maintenance:revive()`)
}
