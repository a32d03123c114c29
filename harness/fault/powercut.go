package fault

import (
	"context"
	"fmt"
	"sync"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// cutPower stops the file system without flushing anything, and prints how a write then fails.
const cutPower = `xfs_io -x -c shutdown /mnt; ! LC_ALL=C touch /mnt/after-the-cut 2>&1`

// PowerCut stops nodes dead and loses every write that they had not synced. It needs harness.OwnDisks.
func PowerCut(nodes ...*cluster.Node) Fault {
	return Fault{"power-cut", names(nodes), &powerCut{nodes: nodes, exitCode: exitKilled}}
}

type powerCut struct {
	outage
	refusals sync.Map
}

func (p *powerCut) Inject(ctx context.Context, stage *Stage) error {
	if !stage.Cluster.Spec.OwnDisks {
		return cluster.ErrSharedDisk
	}
	// A broker without power sees no disk error and tells nobody, so all freeze first.
	if err := cluster.Each(ctx, p.nodes, (*cluster.Node).Pause); err != nil {
		return err
	}
	return cluster.Each(ctx, p.nodes, func(node *cluster.Node, ctx context.Context) error {
		refusal, err := node.OnDisk(ctx, cutPower)
		if err != nil {
			return err
		}
		p.refusals.Store(node, refusal)
		return node.Kill(ctx)
	})
}

func (p *powerCut) Evidence(ctx context.Context, stage *Stage) (string, error) {
	exits, err := p.outage.Evidence(ctx, stage)
	if err != nil {
		return "", err
	}
	disks, err := fromEach(ctx, p.nodes, func(node *cluster.Node, _ context.Context) (string, error) {
		refusal, cut := p.refusals.Load(node)
		if !cut {
			return "", Absent("the file system of %s was not stopped", node)
		}
		return fmt.Sprintf("had its file system stopped unflushed (%s)", refusal), nil
	})
	return disks + "; " + exits, err
}

// Heal syncs what the boot rewrote: a second cut would otherwise leave files empty that the broker needs to start.
func (p *powerCut) Heal(ctx context.Context, stage *Stage) error {
	if err := p.outage.Heal(ctx, stage); err != nil {
		return err
	}
	return stage.Cluster.SyncDisks(ctx)
}
