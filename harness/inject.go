package harness

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/history"
)

// actionLimit bounds injecting and healing, which may boot several nodes in turn.
const actionLimit = 10 * time.Minute

// Injected is a fault that has bitten. Heal undoes it.
type Injected struct {
	fault fault.Fault
	stage *fault.Stage
	began time.Time
	// reserved is set once consumers hold back messages from before this fault's end.
	reserved, healed atomic.Bool
}

func (i *Injected) String() string { return i.fault.Kind + " " + i.fault.Target }

// Inject lets a fault loose and waits for the evidence that it bit. Without evidence, or with
// evidence that was there before the fault, the scenario is inconclusive.
func (r *Run) Inject(f fault.Fault) *Injected {
	ginkgo.GinkgoHelper()
	injected := &Injected{fault: f, stage: r.newStage()}
	if r.behind {
		injected.healed.Store(true)
		return injected
	}
	r.unlessStuck(func() { r.inject(injected) })
	return injected
}

func (r *Run) inject(injected *Injected) {
	ginkgo.GinkgoHelper()
	f := injected.fault
	r.tally.setReserving(true)
	r.do("looking for evidence before "+injected.String(), func(ctx context.Context) error { return f.ProveAbsent(ctx, injected.stage) })
	r.awaitSettled()
	if !slices.ContainsFunc(r.queues, (*Queue).awaitsItsFault) {
		r.awaitSomethingToLose()
	}

	defer r.apps.prepareFor(f)()

	injected.began = time.Now()
	defer spend(&r.result.Spent.Biting, injected.began)
	r.faults = append(r.faults, injected)
	r.background.Go(func() { r.reserveForRejoins(injected) })
	r.history.Record(history.Event{Type: history.Fault, Fault: injected.stage.ID, Kind: f.Kind, Target: f.Target})
	r.act("injecting "+injected.String(), func(ctx context.Context) error { return f.Inject(ctx, injected.stage) })
	var evidence string
	loose := time.Now()
	r.Await("evidence of "+injected.String(), func(ctx context.Context) (err error) {
		// A cap or a lossy link bites only under full traffic. It comes in bursts, since other faults take long to show.
		if time.Since(loose)%(10*time.Second) < 2*time.Second {
			r.tally.hurry(briskReserve)
		}
		evidence, err = f.Evidence(ctx, injected.stage)
		return err
	})
	r.history.Record(history.Event{Type: history.Effect, Fault: injected.stage.ID, Evidence: evidence})
	r.step(fmt.Sprintf("%s: %s", injected, evidence))
}

// Heal undoes faults, all at once. After the last one it waits for a healthy cluster, and records
// which replicas have caught up while the backlog is still there.
func (r *Run) Heal(faults ...*Injected) {
	ginkgo.GinkgoHelper()
	r.unlessStuck(func() {
		if r.heal(faults) {
			r.recover()
		}
	})
}

// Undo is Heal without the wait for leaders and replicas, so that the next fault meets them catching up.
// Another fault must follow.
func (r *Run) Undo(faults ...*Injected) {
	ginkgo.GinkgoHelper()
	r.unlessStuck(func() { r.heal(faults) })
}

// heal says whether it has undone the last fault.
func (r *Run) heal(faults []*Injected) bool {
	ginkgo.GinkgoHelper()
	faults = slices.DeleteFunc(slices.Clone(faults), func(injected *Injected) bool { return injected.healed.Load() })
	if len(faults) == 0 {
		return false
	}
	defer spend(&r.result.Spent.Healing, time.Now())
	last := len(faults) == len(r.activeFaults())
	if newest := r.faults[len(r.faults)-1]; !newest.reserved.Swap(true) {
		r.tally.reserveBefore(time.Now())
	}
	r.tally.hurry(0)
	r.act(fmt.Sprint("healing ", faults), func(ctx context.Context) error {
		return r.mend(ctx, last, func(ctx context.Context) error {
			var healing errgroup.Group
			for _, injected := range faults {
				healing.Go(func() error { return injected.fault.Heal(ctx, injected.stage) })
			}
			if err := healing.Wait(); err != nil || !last {
				return err
			}
			return r.cluster.AwaitHealthy(ctx)
		})
	})
	for _, injected := range faults {
		r.recordHeal(injected)
	}
	return last
}

// reserveForRejoins holds back messages that a returning node has missed, from the moment that it is
// launched: a supervisor, or the fault itself, may do that long before Heal.
func (r *Run) reserveForRejoins(injected *Injected) {
	seen := injected.began
	for tick := time.Tick(20 * time.Millisecond); !injected.healed.Load() && r.ctx.Err() == nil; <-tick {
		for _, node := range r.cluster.Nodes {
			if launched := node.Launched(); launched.After(seen) {
				seen = launched
				injected.reserved.Store(true)
				r.tally.reserveBefore(launched)
			}
		}
	}
}

func (r *Run) recordHeal(injected *Injected) {
	injected.healed.Store(true)
	r.history.Record(history.Event{Type: history.Heal, Fault: injected.stage.ID})
	r.step("healed " + injected.String())
}

// awaitSomethingToLose holds a fault back until each loaded queue has a confirmed backlog and messages in flight.
func (r *Run) awaitSomethingToLose() {
	ginkgo.GinkgoHelper()
	wanted, overlaps, began := briskReserve, len(r.activeFaults()) > 0, time.Now()
	if overlaps {
		wanted = 1 // another fault may be keeping confirms back
	}
	r.awaitPublishers("a backlog and messages in flight", func(context.Context) error {
		r.tally.hurry(briskReserve)
		for _, publisher := range r.liveClients(client.Publisher) {
			for _, queue := range publisher.feeds() {
				if backlog, _ := r.tally.reserve(queue); backlog < wanted {
					return fmt.Errorf("%s has a backlog of %d", queue, backlog)
				}
			}
		}
		if overlaps && (len(r.cluster.Up()) == 0 || time.Since(began) > 5*time.Second) {
			return nil // another fault may leave the publishers no connection to send on
		}
		if streaming := r.streamingPublishers(); len(streaming) > 0 &&
			!slices.ContainsFunc(streaming, func(c *Client) bool { return r.tally.unsettled(c.Process().Name()) > 0 }) {
			return fmt.Errorf("none of %d publishers has a message in flight", len(streaming))
		}
		return nil
	})
}

// feeds lists the queues that a publisher keeps under load.
func (c *Client) feeds() (queues []string) {
	if c.role != client.Publisher || c.retired || c.work.stream.Count > 0 {
		return nil
	}
	for _, route := range c.work.stream.Routes {
		queues = append(queues, route.Queues...)
	}
	return queues
}

func (r *Run) streamingPublishers() []*Client {
	return slices.DeleteFunc(r.liveClients(client.Publisher), func(c *Client) bool { return len(c.feeds()) == 0 })
}

func (r *Run) act(what string, action func(context.Context) error) {
	ginkgo.GinkgoHelper()
	r.do(what, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, actionLimit)
		defer cancel()
		if err := action(ctx); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		return nil
	})
}

func (r *Run) activeFaults() []*Injected {
	return slices.DeleteFunc(slices.Clone(r.faults), func(injected *Injected) bool { return injected.healed.Load() })
}

func (r *Run) newStage() *fault.Stage {
	return &fault.Stage{
		ID: fmt.Sprint("f", len(r.faults)+1), Cluster: r.cluster, VHost: r.vhost, Tap: r.tap, Unsettled: r.tally.unsettled,
		Note: r.Note, AwaitConfirms: r.moreConfirms,
		Clients: func() (processes []*client.Process) {
			for _, c := range r.liveClients("") {
				processes = append(processes, c.Process())
			}
			return processes
		},
	}
}

func (r *Run) moreConfirms(ctx context.Context) error {
	target := r.tally.hurry(briskReserve)
	return await.Until(ctx, waitLimit, "more confirms", func(context.Context) error {
		if left := target - r.tally.confirmCount(); left > 0 && len(r.streamingPublishers()) > 0 {
			return fmt.Errorf("%d to go", left)
		}
		return nil
	})
}
