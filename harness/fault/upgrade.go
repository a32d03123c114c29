package fault

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// enableStableFlags is the step that RabbitMQ demands before an upgrade. Khepri is left as it is:
// 3.13 cannot be upgraded with it.
const enableStableFlags = `% enable the stable feature flags
ok = rabbit_feature_flags:enable(maps:keys(rabbit_feature_flags:list(all, stable)) -- [khepri_db])`

// RollingUpgrade moves the nodes to another series, version or image one by one, each once all replicas
// have caught up, and needs confirms to go on while each is away. It cannot be undone, so the cluster is not used again.
func RollingUpgrade(version string) Fault {
	return Fault{"rolling-upgrade", "to " + version, &upgrade{version: version}}
}

type upgrade struct{ version string }

func (u *upgrade) Inject(ctx context.Context, stage *Stage) error {
	image, err := stage.Cluster.Engine().ImageOf(ctx, u.version)
	if err != nil {
		return err
	}
	if err := stage.Cluster.Nodes[0].Eval(ctx, nil, enableStableFlags); err != nil {
		return err
	}
	for _, node := range stage.Cluster.Nodes {
		if err := upgradeNode(ctx, stage, node, image); err != nil {
			return err
		}
	}
	return nil
}

func upgradeNode(ctx context.Context, stage *Stage, node *cluster.Node, image cluster.Image) error {
	view, err := node.View(ctx)
	if err != nil {
		return err
	}
	for _, vhost := range view.VHosts {
		if _, err := stage.Cluster.AwaitSynced(ctx, vhost, time.Minute, nil); err != nil {
			return err
		}
	}
	if err := node.Stop(ctx); err != nil {
		return err
	}
	if err := node.UseImage(ctx, image); err != nil {
		return err
	}
	if stage.AwaitConfirms != nil {
		if err := stage.AwaitConfirms(ctx); err != nil {
			return fmt.Errorf("while %s was away: %w", node, err)
		}
	}
	if err := node.Start(ctx); err != nil {
		return err
	}
	return stage.Cluster.AwaitHealthy(ctx)
}

func (u *upgrade) Evidence(ctx context.Context, stage *Stage) (string, error) {
	return fromEach(ctx, stage.Cluster.Nodes, func(node *cluster.Node, ctx context.Context) (string, error) {
		view, err := node.View(ctx)
		if err != nil {
			return "", err
		}
		if view.Version == stage.Cluster.Version || cluster.IsVersion(u.version) && !strings.HasPrefix(view.Version+".", u.version+".") {
			return "", Absent("%s runs %s", node, view.Version)
		}
		return "went from " + stage.Cluster.Version + " to " + view.Version, nil
	})
}

func (u *upgrade) Heal(ctx context.Context, stage *Stage) error {
	return cluster.Each(ctx, stage.Cluster.Nodes, (*cluster.Node).Start)
}
