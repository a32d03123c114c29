package cluster

import (
	"context"
	"sync"
	"time"
)

// Supervise restarts dead brokers, as an orchestrator would, until stop is called. It tells
// restarted of each try. A wiped node stays away: bringing it back takes an operator.
func (c *Cluster) Supervise(delay time.Duration, restarted func(*Node, error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	for _, node := range c.Nodes {
		watching.Go(func() {
			for wasDead := false; ; {
				select {
				case <-ctx.Done():
					return
				case <-time.After(delay):
				}
				var dead bool
				node.update(func() { dead = !node.running && node.broker != "" })
				// Seen twice, so that it has been down for the whole delay.
				if dead && wasDead {
					restarted(node, node.launch(context.WithoutCancel(ctx)))
					dead = false
				}
				wasDead = dead
			}
		})
	}
	c.supervised.Store(true)
	return func() {
		cancel()
		watching.Wait()
		c.supervised.Store(false)
	}
}

// Supervised says whether dead brokers come back by themselves.
func (c *Cluster) Supervised() bool { return c.supervised.Load() }
