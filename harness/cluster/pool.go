package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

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

	// lent is a cluster that is up already. It is never removed, and keeps its owner's virtual hosts.
	lent         *Cluster
	ownersVHosts []string
}

// NewPool starts empty. Its clusters go when the engine closes.
func NewPool(engine *Engine) *Pool { return &Pool{engine: engine} }

// VHostPrefix begins the name of each scenario's virtual host.
const VHostPrefix = "scenario-"

// Lend gives the pool a cluster that its owner's clients may be using too.
func (p *Pool) Lend(ctx context.Context, c *Cluster) error {
	view, err := c.Nodes[0].View(ctx)
	if err != nil {
		return fmt.Errorf("the cluster that is up is not healthy: %w", err)
	}
	p.lent = c
	p.ownersVHosts = slices.DeleteFunc(view.VHosts, func(name string) bool { return strings.HasPrefix(name, VHostPrefix) })
	return c.deleteVHosts(ctx, p.ownersVHosts) // a run that was killed leaves its own
}

// Lent says whether a cluster belongs to someone else.
func (p *Pool) Lent(c *Cluster) bool { return c == p.lent }

// takeLent hands out the lent cluster if it fits. One that is unhealthy cannot be replaced.
func (p *Pool) takeLent(ctx context.Context, spec Spec) (*Cluster, error) {
	c := p.lent
	spec.FirstManagementPort = c.Spec.FirstManagementPort
	if spec != c.Spec || slices.ContainsFunc(c.Nodes, func(n *Node) bool { return n.image != spec.Image }) {
		fmt.Fprintf(p.engine.progress, "the cluster that is up does not fit: this scenario wants %s\n", spec.wishes())
		return nil, nil
	}
	if err := c.prove(ctx, func(View) error { return nil }); err != nil {
		return nil, fmt.Errorf("the cluster that is up is not healthy; try `stoat fault heal`, or `stoat down && stoat up`: %w", err)
	}
	return c, nil
}

// wishes describes a spec in the words of `stoat up`.
func (s Spec) wishes() string {
	if s.Separate || s.OwnDisks {
		return "separate brokers or disks of their own"
	}
	words := []string{"stoat", "up", "--nodes", strconv.Itoa(s.Nodes)}
	for line := range strings.Lines(s.Conf) {
		words = append(words, "--conf", strings.TrimSuffix(line, "\n"))
	}
	if s.Plugins != "" {
		words = append(words, "--plugins", s.Plugins)
	}
	return "`" + shellescape.QuoteCommand(words) + "`"
}

// Take hands out a warm cluster that it has just proven healthy and clean, or else boots one.
func (p *Pool) Take(ctx context.Context, spec Spec) (*Cluster, error) {
	if p.lent != nil {
		if c, err := p.takeLent(ctx, spec); c != nil || err != nil {
			return c, err
		}
	}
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
	bounded, cancel := context.WithTimeout(ctx, cleanLimit)
	defer cancel()
	if p.Lent(c) {
		return c.deleteVHosts(bounded, p.ownersVHosts)
	}
	if c.spoiled.Load() {
		return c.Remove(ctx)
	}
	if err := c.deleteVHosts(bounded, []string{"/"}); err != nil {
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
	return c.prove(ctx, func(view View) error {
		if len(view.VHosts) > 1 || view.Connections > 0 {
			return fmt.Errorf("the virtual hosts %v and %d connections", view.VHosts, view.Connections)
		}
		return nil
	})
}

// prove succeeds only if the cluster is healthy, bears no fault, and each node's view is clean.
func (c *Cluster) prove(ctx context.Context, clean func(View) error) error {
	if len(c.Up()) < len(c.Nodes) {
		return errors.New("a node is down")
	}
	return Each(ctx, c.Nodes, func(n *Node, ctx context.Context) error {
		now, err := n.Shell(ctx, `date +%s.%N; ! { nft list tables; tc qdisc show; } | grep -E 'stoat_|htb|tbf'`)
		if err != nil {
			return fmt.Errorf("a network fault was left behind: %w", err)
		}
		n.forgetPast(now)
		return await.Until(ctx, cleanLimit, n.Name+" to be healthy and clean", func(ctx context.Context) error {
			view, err := n.healthyView(ctx)
			if err != nil {
				return err
			}
			return clean(view)
		})
	})
}
