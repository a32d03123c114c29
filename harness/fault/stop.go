package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Stop shuts brokers down gracefully, in the order given.
func Stop(nodes ...*cluster.Node) Fault {
	return Fault{"stop", names(nodes), &stop{outage{nodes: nodes, exitCode: exitClean}}}
}

type stop struct{ outage }

func (s *stop) Inject(ctx context.Context, _ *Stage) error {
	for _, node := range s.nodes {
		if err := node.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}
