package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Wipe removes a node by force, with its disk. It heals as an operator would have to, since a
// blank node does not rejoin by itself: forget it, start it, and give it its replicas back.
func Wipe(node *cluster.Node) Fault {
	return Fault{"wipe", node.Name, &wipe{outage{nodes: []*cluster.Node{node}, exitCode: exitKilled}}}
}

type wipe struct{ outage }

func (w *wipe) Inject(ctx context.Context, _ *Stage) error {
	if err := w.nodes[0].Kill(ctx); err != nil {
		return err
	}
	return w.nodes[0].Wipe(ctx)
}

func (w *wipe) Evidence(ctx context.Context, stage *Stage) (string, error) {
	exit, err := w.outage.Evidence(ctx, stage)
	if err != nil {
		return "", err
	}
	if wiped, err := w.nodes[0].Wiped(ctx); err != nil {
		return "", err
	} else if !wiped {
		return "", Absent("%s still has its volume", w.nodes[0])
	}
	return exit + ", and its volume is gone", nil
}

func (w *wipe) Heal(ctx context.Context, stage *Stage) error {
	if err := w.nodes[0].Forget(ctx); err != nil {
		return err
	}
	return w.nodes[0].Rejoin(ctx, stage.VHost)
}
