// Package harness has the few words that a scenario is written in, and runs scenarios as a suite.
package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

// waitLimit bounds a wait for something that a healthy broker does within seconds.
const waitLimit = 2 * time.Minute

// Run is one scenario on one cluster, in a virtual host of its own. Its methods return no errors:
// whatever goes wrong ends the scenario as inconclusive, with the reason.
type Run struct {
	// ctx ends with the scenario, or as soon as a client or a node dies unasked.
	ctx   context.Context
	abort context.CancelCauseFunc

	suite   *suite
	result  *report.Scenario
	setup   setup
	cluster *cluster.Cluster
	vhost   string
	tap     *tap.Tap
	pinned  string
	folder  *folder
	history *history.Writer
	tally   *tally

	plan      plan
	queues    []*Queue
	faults    []*Injected
	apps      *Applications
	checks    []namedCheck
	syncLimit time.Duration
	// behind is set once a replica has not caught up although it must.
	mustSync, behind bool
	// waitLimit bounds each Await.
	waitLimit     time.Duration
	recoveryLimit time.Duration
	// stuck is set once the cluster is beyond repair, and mayUnwind while a word can then be cut short.
	stuck, mayUnwind bool
	// mending is set during the last heal, when a node's death breaks liveness.
	mending atomic.Bool
	// finished is set by Finish, and judged once a matcher has sealed the history.
	finished, judged bool
	verdict          *check.Result
	// installed is set once the default virtual host holds a team's definitions.
	installed   bool
	unsupervise func()
	background  sync.WaitGroup

	mu        sync.Mutex
	clients   []*Client
	processes int
	status    report.Status
	recording *recorder.Recorder // the applications', if there are any
}

// Start begins a scenario on a warm cluster, by default three nodes of RabbitMQ 4.2.
func Start(ctx context.Context, wishes ...Setup) *Run {
	ginkgo.GinkgoHelper()
	s, _ := ctx.Value(suiteKey{}).(*suite)
	if s == nil || s.current == nil || s.current.History != "" {
		ginkgo.Fail("harness.Start takes the SpecContext of a scenario that harness.RunSuite runs, once")
	}
	r := &Run{suite: s, result: s.current, tally: newTally(), syncLimit: time.Minute, waitLimit: waitLimit, recoveryLimit: recoveryLimit, unsupervise: func() {}}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.setup = setup{Nodes: 3, version: cluster.QuorumSeries}
	for _, wish := range wishes {
		wish(&r.setup)
	}
	r.skipUnlessApplicable()
	r.allowTimeToResync()
	if err := r.openHistory(); err != nil {
		s.fail(err.Error())
	}
	if s.series != nil {
		s.series.run = r
	} else {
		ginkgo.DeferCleanup(r.close)
	}
	err := r.takeCluster()
	r.result.SetupSeconds = secondsSince(s.lastEnd)
	r.must(err)
	r.step(fmt.Sprintf("started on %d × RabbitMQ %s", len(r.cluster.Nodes), r.cluster.Version))
	r.background.Go(r.watch)
	for _, note := range r.setup.notes {
		r.Note(note)
	}
	return r
}

func (r *Run) takeCluster() (err error) {
	if r.cluster, err = r.suite.clusterFor(r.ctx, &r.setup); err != nil {
		return err
	}
	r.result.Broker, r.result.ClusterUsedBy = r.cluster.Version, slices.Clone(r.cluster.UsedBy)
	r.cluster.UsedBy = append(r.cluster.UsedBy, r.result.Name)
	r.vhost = fmt.Sprint(cluster.VHostPrefix, len(r.cluster.UsedBy))
	if err := r.cluster.AddVHost(r.ctx, r.vhost); err != nil {
		return err
	}
	r.tap, err = tap.Listen(anyPort, r.tapNodes(), r.folder.log("tap"))
	return err
}

func (r *Run) tapNodes() (nodes []tap.Node) {
	for _, node := range r.cluster.Nodes {
		nodes = append(nodes, tap.Node{Name: node.Name, Addr: node.AMQPAddr})
	}
	return nodes
}

// Node is `rabbit`, `mirror-1` or `mirror-2`.
func (r *Run) Node(name string) *cluster.Node {
	ginkgo.GinkgoHelper()
	node := r.cluster.Node(name)
	if node == nil {
		r.must(fmt.Errorf("there is no node %q; the nodes are %v", name, r.cluster.Nodes))
	}
	return node
}

// Runtimes starts client programs, for a scenario that drives them by itself.
func (r *Run) Runtimes() *client.Runtimes { return r.suite.Runtimes }

// Nodes lists all nodes.
func (r *Run) Nodes() []*cluster.Node { return slices.Clone(r.cluster.Nodes) }

// Pin keeps all later connections on one node, even while it is down. The reason is shown beside the verdict.
func (r *Run) Pin(node *cluster.Node, reason string) {
	r.pinned = node.Name
	r.tap.Pin(node.Name)
	r.Note("clients are kept on " + node.Name + ", because " + reason)
}

// Supervise has dead nodes restarted from now on, as an orchestrator would. Heal then only waits.
func (r *Run) Supervise() {
	r.unsupervise = r.cluster.Supervise(500*time.Millisecond, func(node *cluster.Node, err error) {
		if err != nil {
			r.abort(fmt.Errorf("the supervisor failed: %w", err))
			return
		}
		r.Note("the supervisor restarted " + node.Name)
	})
}

// Note records something that a reader of the verdict should know.
func (r *Run) Note(text string) {
	r.history.Record(history.Event{Type: history.Note, Text: text})
	r.step(text)
}

// Waive opts out of a check that applies. The reason is shown beside the verdict.
func (r *Run) Waive(name check.Name, reason string) {
	r.history.Record(history.Event{Type: history.Waive, Check: string(name), Reason: reason})
}

// Expect records an expectation of the scenario's own. One that is not met violates check.Expectations.
func (r *Run) Expect(what string, met bool, saw any) {
	r.history.Record(history.Event{Type: history.Expect, What: what, Met: &met, Evidence: fmt.Sprint(saw)})
}

// WaitAtMost sets how long Await, or a wait for a fault's evidence, may take before the scenario is inconclusive.
// The default is two minutes.
func (r *Run) WaitAtMost(limit time.Duration) { r.waitLimit = limit }

// Await waits until probe returns nil. Its error says what it saw instead.
func (r *Run) Await(what string, probe func(context.Context) error) {
	ginkgo.GinkgoHelper()
	r.awaitWithin(r.waitLimit, what, probe)
}

func (r *Run) awaitWithin(limit time.Duration, what string, probe func(context.Context) error) {
	ginkgo.GinkgoHelper()
	r.do("waiting for "+what, func(ctx context.Context) error { return await.Until(ctx, limit, what, probe) })
}

// do runs one step, and names it in the progress lines if it takes long.
func (r *Run) do(what string, step func(context.Context) error) {
	ginkgo.GinkgoHelper()
	if r.stuck {
		r.halt()
	}
	status := report.Status{Waiting: what}
	for _, injected := range r.activeFaults() {
		status.Faults = append(status.Faults, injected.String())
	}
	var outer string
	r.locked(func() { outer, r.status = r.status.Waiting, status })
	r.must(step(r.ctx))
	r.locked(func() { r.status.Waiting = outer })
}

// must ends the scenario on an error. The history gets the reason and no `end`, so it is inconclusive.
func (r *Run) must(err error) {
	ginkgo.GinkgoHelper()
	if at, isStuck := errors.AsType[stuck](err); isStuck && r.ctx.Err() == nil {
		r.getStuck(at)
	}
	if cause := context.Cause(r.ctx); cause != nil && !errors.Is(cause, context.Canceled) && !errors.Is(err, cause) {
		err = errors.Join(cause, err)
	}
	if err != nil {
		r.doubt(err.Error())
		r.suite.fail(err.Error())
	}
}

func (r *Run) doubt(reason string) {
	r.history.Record(history.Event{Type: history.Doubt, Reason: reason})
}

func (r *Run) step(text string) { r.suite.progress.Step(time.Since(r.suite.lastEnd).Seconds(), text) }

func (r *Run) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
