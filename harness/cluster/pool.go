package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
)

const (
	// warmClusters bounds the memory and the idle CPU that waiting clusters take.
	warmClusters = 4
	cleanLimit   = 20 * time.Second
)

// Pool keeps clusters warm between scenarios, because a boot costs more than most scenarios do.
// One scenario at a time uses it.
type Pool struct {
	engine *Engine
	idle   []*Cluster // least recently used first
}

// NewPool starts empty. Its clusters go when the engine closes.
func NewPool(engine *Engine) *Pool { return &Pool{engine: engine} }

// Take hands out a warm cluster that it has just proven healthy and clean, or else boots one.
func (p *Pool) Take(ctx context.Context, spec Spec) (*Cluster, error) {
	if index := slices.IndexFunc(p.idle, func(c *Cluster) bool { return c.Spec == spec }); index >= 0 {
		warm := p.idle[index]
		p.idle = slices.Delete(p.idle, index, index+1)
		err := warm.proveClean(ctx)
		if err == nil {
			return warm, nil
		}
		if err := p.discard(ctx, warm, err); err != nil {
			return nil, err
		}
	}
	fmt.Fprintf(p.engine.progress, "booting %d × %s\n", spec.Nodes, spec.Image.Name)
	return p.engine.Boot(ctx, spec)
}

// Return takes a cluster back and deletes what the scenario made in it.
func (p *Pool) Return(ctx context.Context, c *Cluster) error {
	if c.spoiled.Load() {
		return c.Remove(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, cleanLimit)
	defer cancel()
	if err := c.deleteVHosts(bounded); err != nil {
		return p.discard(ctx, c, err)
	}
	if p.idle = append(p.idle, c); len(p.idle) <= warmClusters {
		return nil
	}
	oldest := p.idle[0]
	p.idle = p.idle[1:]
	return oldest.Remove(ctx)
}

func (p *Pool) discard(ctx context.Context, c *Cluster, why error) error {
	fmt.Fprintln(p.engine.progress, "replacing a warm cluster:", why)
	return c.Remove(ctx)
}

// proveClean succeeds only if nothing that an earlier scenario did can still be seen.
func (c *Cluster) proveClean(ctx context.Context) error {
	if len(c.Up()) < len(c.Nodes) {
		return errors.New("a node is down")
	}
	return Each(ctx, c.Nodes, func(n *Node, ctx context.Context) error {
		n.forgetPast()
		if _, err := n.Shell(ctx, `! { nft list tables; tc qdisc show; } | grep -E 'stoat_|htb|tbf'`); err != nil {
			return fmt.Errorf("a network fault was left behind: %w", err)
		}
		return await.Until(ctx, cleanLimit, n.Name+" to be healthy and clean", func(ctx context.Context) error {
			view, err := n.healthyView(ctx)
			if err == nil && (len(view.VHosts) > 1 || view.Connections > 0) {
				return fmt.Errorf("the virtual hosts %v and %d connections", view.VHosts, view.Connections)
			}
			return err
		})
	})
}
