package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Restart shuts a broker down and starts it again on the same disk.
func Restart(node *cluster.Node) Fault {
	return Fault{"restart", node.Name, &restart{outage{nodes: []*cluster.Node{node}, exitCode: exitClean}}}
}

type restart struct{ outage }

func (r *restart) Inject(ctx context.Context, _ *Stage) error {
	if err := r.nodes[0].Stop(ctx); err != nil {
		return err
	}
	return r.nodes[0].Start(ctx)
}

func (r *restart) Evidence(ctx context.Context, stage *Stage) (string, error) {
	exit, err := r.outage.Evidence(ctx, stage)
	if err != nil {
		return "", err
	}
	return exit + ", and it answers AMQP again", r.nodes[0].Greets(ctx)
}
