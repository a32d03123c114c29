package playground

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

const (
	// evidenceLimit outlasts the 75 seconds that nodes may take to notice a partition.
	evidenceLimit = 100 * time.Second
	actionLimit   = 5 * time.Minute
)

// Referee injects and heals faults for other processes, one call at a time. net/rpc needs it exported.
type Referee struct {
	ctx  context.Context
	host *host

	mu      sync.Mutex
	cluster *cluster.Cluster
	active  []*activeFault
}

type activeFault struct {
	Injected
	action fault.Action
	stage  *fault.Stage
}

// Look gives the status.
func (r *Referee) Look(_ []string, status *Status) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	*status = r.host.status
	status.Faults = r.injected()
	return nil
}

func (r *Referee) injected() (all []Injected) {
	for _, active := range r.active {
		all = append(all, active.Injected)
	}
	return all
}

// Inject keeps a fault on the list even if it fails half way, so that Heal undoes it.
func (r *Referee) Inject(words []string, injected *Injected) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeout(r.ctx, actionLimit)
	defer cancel()
	f, err := r.aim(ctx, words)
	if err != nil {
		return err
	}
	active := &activeFault{Injected{Kind: f.Kind, Target: f.Target}, f.Action, &fault.Stage{
		ID: fmt.Sprint("up", len(r.active)+1), Cluster: r.cluster, VHost: vhost, Tap: r.host.tap,
		Clients: func() []*client.Process { return r.host.clients },
	}}
	if err := f.ProveAbsent(ctx, active.stage); err != nil {
		return err
	}
	r.active = append(r.active, active)
	if err = f.Inject(ctx, active.stage); err == nil {
		err = await.Until(ctx, evidenceLimit, "its evidence", func(ctx context.Context) error {
			evidence, err := f.Evidence(ctx, active.stage)
			if err == nil {
				active.Evidence = evidence
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n`stoat fault heal` undoes what it did", active, err)
	}
	*injected = active.Injected
	return nil
}

func (r *Referee) aim(ctx context.Context, words []string) (_ fault.Fault, err error) {
	if r.host.kept.Borrowed() {
		return fault.Fault{}, errors.New("a run is using the cluster")
	}
	entry, err := Lookup(r.host.kept, words)
	if err == nil {
		err = r.attach(ctx)
	}
	if err != nil {
		return fault.Fault{}, err
	}
	return entry.Make(r.cluster, words[1:])
}

// attach looks at the cluster anew unless faults hold on to its nodes, since a run may have replaced brokers.
func (r *Referee) attach(ctx context.Context) (err error) {
	if len(r.active) == 0 {
		r.cluster, err = r.host.engine.Attach(ctx, r.host.kept)
	}
	return err
}

// Heal undoes all faults at once, since each node may wait for the others.
func (r *Referee) Heal(_ []string, healed *[]Injected) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.active) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, actionLimit)
	defer cancel()
	var healing errgroup.Group
	for _, active := range r.active {
		healing.Go(func() error { return active.action.Heal(ctx, active.stage) })
	}
	err := healing.Wait()
	if err == nil {
		err = r.cluster.AwaitHealthy(ctx)
	}
	if *healed, r.active = r.injected(), nil; err != nil {
		return fmt.Errorf("%w\nstart again with `stoat down && stoat up`", err)
	}
	return nil
}

// Lookup finds the fault that words name, and checks its arguments against a cluster.
func Lookup(kept *cluster.Kept, words []string) (fault.Entry, error) {
	if len(words) == 0 {
		return fault.Entry{}, errors.New("no fault is named")
	}
	var nodes []string
	for _, node := range kept.Nodes {
		nodes = append(nodes, node.Name)
	}
	return fault.Lookup(words[0], words[1:], nodes)
}
