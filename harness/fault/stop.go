package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Stop shuts brokers down gracefully, in the order given, and heals by starting them again.
func Stop(nodes ...*cluster.Node) Fault {
	return Fault{"stop", names(nodes), &stop{nodes: nodes, exitCode: exitClean}}
}

type stop struct {
	outage
	khepri bool
}

func (s *stop) Inject(ctx context.Context, _ *Stage) error {
	if err := s.nodes[0].Eval(ctx, &s.khepri, usesKhepri); err != nil {
		return err
	}
	for _, node := range s.nodes {
		if err := node.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Heal follows RabbitMQ's rule for Mnesia: the node that stopped last starts first. Started together,
// an earlier one can bring back its stale copy of a mirrored queue. Under Khepri no node boots alone.
func (s *stop) Heal(ctx context.Context, stage *Stage) error {
	if !s.khepri && len(stage.Cluster.Up()) == 0 && !stage.Cluster.Supervised() {
		if err := s.nodes[len(s.nodes)-1].Start(ctx); err != nil {
			return err
		}
	}
	return s.outage.Heal(ctx, stage)
}
