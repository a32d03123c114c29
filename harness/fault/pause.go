package fault

import (
	"context"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Pause freezes a broker, as a suspended virtual machine is. Its sockets stay open.
func Pause(node *cluster.Node) Fault { return Fault{"pause", node.Name, pause{node}} }

type pause struct{ node *cluster.Node }

func (p pause) Inject(ctx context.Context, _ *Stage) error { return p.node.Pause(ctx) }

func (p pause) Evidence(ctx context.Context, _ *Stage) (string, error) {
	container, err := p.node.Inspect(ctx)
	if err != nil {
		return "", err
	}
	if !container.State.Paused || p.node.Greets(ctx) == nil {
		return "", Absent("%s is %s", p.node, container.State.Status)
	}
	return "Docker shows it paused, and it leaves an AMQP greeting unanswered", nil
}

func (p pause) Heal(ctx context.Context, _ *Stage) error { return p.node.Resume(ctx) }
