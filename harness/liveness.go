package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
)

// stuck is a violation of liveness that the scenario cannot get past.
type stuck struct{ kind, target, saw string }

func (s stuck) Error() string { return s.saw }

// halted unwinds a word that met a stuck cluster.
type halted struct{}

// RecoverWithin sets how long a heal may take to give a healthy cluster, counted from the last launch
// of a node. The default is a minute.
func (r *Run) RecoverWithin(limit time.Duration) { r.recoveryLimit = limit }

// Stuck says whether the cluster has broken check.Liveness beyond repair. Inject, Heal, Backlog, AwaitConfirms
// and AwaitDelivered then do nothing, so that Finish is reached. Any other wait ends the scenario as violated.
func (r *Run) Stuck() bool { return r.stuck }

// ExpectProgress records whether something got going again, for check.Liveness.
func (r *Run) ExpectProgress(kind, target string, met bool, saw string) {
	r.history.Record(history.Event{Type: history.Progress, Kind: kind, Target: target, Met: &met, Evidence: saw})
	if !met {
		r.step(saw)
	}
}

// unlessStuck runs the steps of a word, as far as the cluster lets it.
func (r *Run) unlessStuck(steps func()) {
	ginkgo.GinkgoHelper()
	if r.stuck {
		return
	}
	if !r.mayUnwind {
		r.mayUnwind = true
		defer func() {
			if r.mayUnwind = false; !r.stuck {
				return
			}
			if thrown := recover(); thrown != nil && thrown != (halted{}) {
				panic(thrown)
			}
		}()
	}
	steps()
}

// ruleOutEngine is an error if the Docker engine does not answer, since a standstill then says nothing of the broker.
func (r *Run) ruleOutEngine(saw string) error {
	ctx, cancel := context.WithTimeout(r.ctx, closeLimit)
	defer cancel()
	if err := cluster.Each(ctx, r.cluster.Nodes, func(node *cluster.Node, ctx context.Context) error {
		_, err := node.Shell(ctx, "true")
		return err
	}); err != nil {
		return fmt.Errorf("%s; but the Docker engine may be to blame: %w", saw, err)
	}
	return nil
}

func (r *Run) getStuck(at stuck) {
	ginkgo.GinkgoHelper()
	r.must(r.ruleOutEngine(at.saw))
	r.stuck = true
	r.ExpectProgress(at.kind, at.target, false, at.saw)
	r.doubt("the scenario was cut short, because the cluster is stuck")
	r.halt()
}

func (r *Run) halt() {
	ginkgo.GinkgoHelper()
	if r.mayUnwind {
		panic(halted{})
	}
	r.suite.fail(fmt.Sprint(mismatch(Uphold(), r.Finish())))
}

// abandon ends the clients of a stuck run, so that its history is whole. They write ahead, so a kill loses no line that matters.
func (r *Run) abandon() {
	r.unsupervise()
	r.unsupervise = func() {}
	for _, c := range r.allClients() {
		c.Process().Kill()
	}
	if r.apps != nil {
		bounded(func(ctx context.Context) { _ = r.apps.stop(ctx) }) // their taps are closed in any case
	}
	for _, injected := range r.activeFaults() {
		injected.healed.Store(true)
	}
}

// mend runs a heal. After the last one, a node that dies or a cluster that stays unhealthy is stuck.
func (r *Run) mend(ctx context.Context, last bool, heal func(context.Context) error) error {
	r.mending.Store(last)
	ranOut, err := patientlyBy(ctx, r.healingBeat, r.recoveryLimit, r.lastLaunch, heal)
	if !last {
		return err
	}
	for _, node := range r.cluster.Nodes {
		if slices.ContainsFunc(node.Exits(), crashed) {
			return stuck{history.Boots, node.Name, fmt.Sprintf("%s died by itself during the heal: %v", node, err)}
		}
	}
	if ranOut || errors.Is(err, await.ErrTimeout) {
		return r.unrecovered(ctx, err)
	}
	r.mending.Store(false)
	if err == nil {
		r.ExpectProgress(history.Recovers, "cluster", true, "")
	}
	return err
}

// crashed says whether the broker itself is to blame for its exit. SIGKILL always comes from outside,
// such as from a host that is short of memory, which Docker need not report as that.
func crashed(exit cluster.Exit) bool {
	return !exit.Asked && !exit.OutOfMemory && exit.Unknown == nil && exit.Code != cluster.ExitKilled
}

// unrecovered says what is stuck after a heal that did not end. If the cluster is whole, it was the harness.
func (r *Run) unrecovered(ctx context.Context, waiting error) error {
	look, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if r.cluster.AwaitHealthy(look) == nil {
		return fmt.Errorf("the cluster is whole, but the heal did not end: %w", waiting)
	}
	for _, node := range r.cluster.Up() {
		if node.Greets(ctx) != nil {
			return stuck{history.Boots, node.Name, fmt.Sprintf("%s takes no connections after the heal: %v", node, waiting)}
		}
	}
	return stuck{history.Recovers, "cluster", fmt.Sprintf("the cluster is not whole %s after the heal: %v", r.recoveryLimit, waiting)}
}

func (r *Run) lastLaunch() (latest int) {
	for _, node := range r.cluster.Nodes {
		latest = max(latest, int(node.Launched().UnixMilli()))
	}
	return latest
}

// healed says whether there were faults and all are over, which is when progress is owed.
func (r *Run) healed() bool { return len(r.faults) > 0 && len(r.activeFaults()) == 0 }
