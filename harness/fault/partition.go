package fault

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// rejoinIfSplit does what an operator must under `ignore`: Mnesia stays split until one side restarts.
const rejoinIfSplit = `% restart RabbitMQ if a partition is being ignored
case {application:get_env(rabbit, cluster_partition_handling, ignore), rabbit_node_monitor:partitions()} of
    {ignore, [_ | _]} -> ok = rabbit:stop(), ok = rabbit:start();
    _ -> ok
end`

// partition drops everything on some links, until the nodes themselves have noticed.
type partition struct {
	firewall
	// losers are the nodes that give up their side's history if the broker will not choose.
	losers []*cluster.Node
}

func (p partition) Evidence(ctx context.Context, stage *Stage) (string, error) {
	views, err := p.views(ctx, false)
	if err != nil {
		return "", err
	}
	dropped, err := p.firewall.Evidence(ctx, stage)
	return dropped + "; " + views, err
}

// views asks each node whether it is connected to the peers that it should be deaf to.
func (p partition) views(ctx context.Context, connected bool) (string, error) {
	return fromEach(ctx, p.links.nodes(), func(node *cluster.Node, ctx context.Context) (string, error) {
		var sees []string
		if err := node.Eval(ctx, &sees, `nodes()`); err != nil {
			return "", err
		}
		for _, peer := range p.links[node] {
			if slices.Contains(sees, peer.ErlangName()) != connected {
				return "", fmt.Errorf("%s sees %v", node, sees)
			}
		}
		return fmt.Sprint("sees ", sees), nil
	})
}

func (p partition) Heal(ctx context.Context, stage *Stage) error {
	if err := p.firewall.Heal(ctx, stage); err != nil {
		return err
	}
	if len(stage.Cluster.Up()) < len(stage.Cluster.Nodes) {
		return nil // another fault keeps the nodes from meeting
	}
	err := await.Until(ctx, 2*time.Minute, "the nodes to meet again", func(ctx context.Context) error {
		_, err := p.views(ctx, true)
		return err
	})
	for _, loser := range p.losers {
		if err == nil {
			err = loser.Eval(ctx, nil, rejoinIfSplit)
		}
	}
	return err
}
