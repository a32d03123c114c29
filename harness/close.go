package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// closeLimit bounds each part of tidying up, so that a wedged node cannot hang the run.
const closeLimit = 15 * time.Second

// close runs however the scenario ended: it keeps the evidence, heals, and ends all that it started.
func (r *Run) close() error {
	r.abort(nil)
	if r.cluster != nil {
		if !r.finished {
			r.cluster.Spoil()
			bounded(func(ctx context.Context) { r.folder.keepQueueState("at the failure", r.cluster.Queues(ctx, r.vhost)) })
		}
		if r.suite.series == nil { // a series removes a spoiled cluster, and keeps none
			r.healLeftovers()
		}
		r.unsupervise()
		r.background.Wait()
		for _, client := range r.allClients() {
			client.Process().Kill()
		}
		if r.tap != nil {
			r.tap.Close()
		}
		bounded(r.keepNodeLogs)
		for _, node := range r.cluster.Nodes {
			if slices.ContainsFunc(node.Exits(), func(exit cluster.Exit) bool { return exit.OutOfMemory }) {
				r.result.OutOfMemory = append(r.result.OutOfMemory, node.Name)
			}
		}
		r.suite.used = r.cluster
	}
	var err error
	if !r.judged {
		_, err = r.judge()
	}
	return errors.Join(err, r.folder.close())
}

func bounded(part func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	part(ctx)
}

// healLeftovers undoes what a failed or interrupted scenario left. Only a cluster that
// stays up afterwards is worth a long wait.
func (r *Run) healLeftovers() {
	limit := closeLimit
	if r.suite.pool.Lent(r.cluster) {
		limit = waitLimit
	}
	for _, injected := range slices.Backward(r.activeFaults()) {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		if err := injected.fault.Heal(ctx, injected.stage); err != nil {
			r.step(fmt.Sprintf("could not heal %s: %v", injected, err))
		} else {
			r.recordHeal(injected)
		}
		cancel()
	}
}

func (r *Run) keepNodeLogs(ctx context.Context) {
	_ = cluster.Each(ctx, r.cluster.Nodes, func(node *cluster.Node, ctx context.Context) error {
		log, err := node.Log(ctx)
		if err != nil {
			log = err.Error()
		}
		_, _ = io.WriteString(r.folder.log(node.Name), log)
		return nil
	})
}
