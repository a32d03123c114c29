package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"
)

// Spec describes a cluster. Scenarios with equal specs can share one.
type Spec struct {
	Image Image
	// Nodes is 1 to 3.
	Nodes int
	// Separate nodes reach each other but form no cluster.
	Separate bool
	// Conf is added to rabbitmq.conf.
	Conf string
	// ErlangFlags are for settings that rabbitmq.conf has no key for.
	ErlangFlags string
	// Plugins are enabled beside management, separated by commas.
	Plugins string
	// Definitions is a file that each node imports as it boots. Such nodes first boot one after another, and
	// only Conf tells them how many will come.
	Definitions string
	// OwnDisks gives each node a file system of its own, which disk faults may break. It needs SYS_ADMIN.
	OwnDisks bool
	// FirstManagementPort publishes the nodes' management pages from this port on. With 0, Docker picks free ones.
	FirstManagementPort int
}

// Cluster is a set of running nodes on a network of their own.
type Cluster struct {
	Spec               Spec
	Nodes              []*Node
	Username, Password string
	// Version is what the first node reported when it booted.
	Version string
	// UsedBy names the scenarios that have had this cluster, in order.
	UsedBy []string

	engine     *Engine
	run, name  string
	cookie     string
	spoiled    atomic.Bool
	supervised atomic.Bool
}

// Username is the administrator of every cluster.
const Username = "stoat"

// NodeNames are the names of a cluster's nodes, of which a small one has the first.
func NodeNames() []string { return []string{"rabbit", "mirror-1", "mirror-2"} }

// Boot starts a cluster and waits until every node sees all the others.
func (e *Engine) Boot(ctx context.Context, spec Spec) (*Cluster, error) {
	names := NodeNames()
	if spec.Nodes < 1 || spec.Nodes > len(names) {
		return nil, fmt.Errorf("a cluster has 1 to %d nodes, not %d", len(names), spec.Nodes)
	}
	c := &Cluster{
		Spec: spec, Username: Username, Password: "p" + rand.Text(),
		engine: e, run: e.run, name: "stoat-" + e.run + "-" + randomName(), cookie: rand.Text(),
	}
	for _, name := range names[:spec.Nodes] {
		c.Nodes = append(c.Nodes, &Node{Name: name, cluster: c, image: spec.Image})
	}
	if err := c.boot(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("booting %s: %w", spec.Image.Name, err), c.Remove(context.WithoutCancel(ctx)))
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context) error {
	holder, err := c.engine.HolderImage(ctx)
	if err != nil {
		return err
	}
	if _, err := c.engine.docker.NetworkCreate(ctx, c.name, client.NetworkCreateOptions{Labels: c.labels()}); err != nil {
		return fmt.Errorf("creating the network: %w", err)
	}
	if err := Each(ctx, c.Nodes, func(n *Node, ctx context.Context) error { return n.startHolder(ctx, holder) }); err != nil {
		return err
	}
	together := len(c.Nodes)
	if c.Spec.Definitions != "" {
		together = 1
	}
	for nodes := range slices.Chunk(c.Nodes, together) {
		err = Each(ctx, nodes, func(n *Node, ctx context.Context) error {
			if err := n.fenceIn(ctx); err != nil {
				return err
			}
			return n.Start(ctx)
		})
		if err != nil {
			return err
		}
	}
	if err := c.AwaitHealthy(ctx); err != nil {
		return err
	}
	view, err := c.Nodes[0].View(ctx)
	c.Version = view.Version
	return err
}

// Remove deletes the cluster's containers, volumes and network.
func (c *Cluster) Remove(ctx context.Context) error {
	_, err := sweep(ctx, c.engine.docker, clusterLabel, c.name)
	return err
}

// Spoil keeps a cluster that no longer matches its Spec out of the pool.
func (c *Cluster) Spoil() { c.spoiled.Store(true) }

// Engine is the Docker engine that the cluster runs on.
func (c *Cluster) Engine() *Engine { return c.engine }

// Node finds a node by its short or its Erlang name, or returns nil.
func (c *Cluster) Node(name string) *Node {
	for _, node := range c.Nodes {
		if node.Name == name || node.ErlangName() == name {
			return node
		}
	}
	return nil
}

// Up lists the nodes whose broker runs and is not paused.
func (c *Cluster) Up() (nodes []*Node) {
	for _, node := range c.Nodes {
		if node.Up() {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Each does something to several nodes at once, and gives up on the rest at the first error.
func Each(ctx context.Context, nodes []*Node, do func(*Node, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return do(node, ctx) })
	}
	return group.Wait()
}

func (c *Cluster) labels() map[string]string { return c.engine.labels(c.run, c.name) }
