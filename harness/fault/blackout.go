package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Blackout kills brokers so that none sees another die. It heals as an ordered StatefulSet
// does: each node starts once the one before it is ready.
func Blackout(nodes ...*cluster.Node) Fault {
	return Fault{"blackout", names(nodes), &blackout{kill{outage{nodes: nodes, exitCode: exitKilled}}}}
}

type blackout struct{ kill }

func (b *blackout) Inject(ctx context.Context, stage *Stage) error {
	if err := cluster.Each(ctx, b.nodes, (*cluster.Node).Pause); err != nil {
		return err
	}
	return b.kill.Inject(ctx, stage)
}

func (b *blackout) Heal(ctx context.Context, _ *Stage) error { return b.startInTurn(ctx) }
