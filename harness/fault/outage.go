package fault

import (
	"context"
	"fmt"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// The exit codes of a broker that shut down, and of one that got SIGKILL.
const (
	exitClean  = 0
	exitKilled = cluster.ExitKilled
)

// outage is what the faults that take brokers down share: their exits as evidence, and a restart as the cure.
type outage struct {
	nodes    []*cluster.Node
	exitCode int
	before   map[*cluster.Node]int
}

func (o *outage) Evidence(ctx context.Context, _ *Stage) (string, error) {
	if o.before == nil {
		o.before = map[*cluster.Node]int{}
		for _, node := range o.nodes {
			o.before[node] = len(node.Exits())
		}
	}
	return fromEach(ctx, o.nodes, func(node *cluster.Node, _ context.Context) (string, error) {
		exits := node.Exits()[o.before[node]:]
		if len(exits) == 0 {
			return "", Absent("%s has not exited", node)
		}
		if exits[0].Code != o.exitCode {
			return "", Absent("%s exited with %d, not %d", node, exits[0].Code, o.exitCode)
		}
		return fmt.Sprint("exited with ", exits[0].Code), nil
	})
}

// Heal starts the nodes together only if none is up, since each may then wait for the others. On 3.13
// two that boot together can trip over each other's check of Mnesia.
func (o *outage) Heal(ctx context.Context, stage *Stage) error {
	if stage.Cluster.Supervised() {
		return stage.Cluster.AwaitHealthy(ctx)
	}
	if len(stage.Cluster.Up()) == 0 {
		return cluster.Each(ctx, o.nodes, (*cluster.Node).Start)
	}
	return o.startInTurn(ctx)
}

func (o *outage) startInTurn(ctx context.Context) error {
	for _, node := range o.nodes {
		if err := node.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}
