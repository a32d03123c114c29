package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Kill ends brokers with SIGKILL. The page cache survives, so it is no power cut.
func Kill(nodes ...*cluster.Node) Fault {
	return Fault{"kill", names(nodes), &kill{outage{nodes: nodes, exitCode: exitKilled}}}
}

type kill struct{ outage }

func (k *kill) Inject(ctx context.Context, _ *Stage) error {
	return cluster.Each(ctx, k.nodes, (*cluster.Node).Kill)
}
