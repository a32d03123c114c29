package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

const aimLimit = 10 * time.Second

// Aim sees to it that a node leads every queue of the applications', since a fault that misses a leader proves
// little. A queue that a leader locator has put elsewhere, and that cannot be moved, makes the run inconclusive.
func (a *Applications) Aim(ctx context.Context, victim *cluster.Node) error {
	err := await.Until(ctx, aimLimit, victim.Name+" to lead the applications' queues", func(ctx context.Context) (missed error) {
		state := a.statesByVhost(ctx)
		for _, q := range a.judgedQueues() {
			leader, _, err := state(q.Vhost).Leader(q.Name)
			if err == nil && leader != victim {
				fault.OfferLeadership(ctx, q.Vhost, q.Name, victim)
				err = fmt.Errorf("%s leads %s", leader, q.ID)
			}
			if !errors.Is(err, cluster.ErrNoSuchQueue) { // an application may delete its own queue
				missed = errors.Join(missed, err)
			}
		}
		return missed
	})
	if errors.Is(err, await.ErrTimeout) {
		a.doubt("the fault misses a queue: %v", err)
		return nil
	}
	return err
}
