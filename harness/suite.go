package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gofrs/flock"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/report"
)

// suite is one run of many scenarios. Specs find it in their context.
type suite struct {
	Options
	*Workshop
	progress *report.Progress
	pool     *cluster.Pool
	summary  *report.Summary
	began    time.Time
	// image is the one image of the whole run, and broker its version. Without one, each scenario has its default.
	image  cluster.Image
	broker *semver.Version
	// parallel says which of Ginkgo's own processes this is, and isPart that a parent gathers the results.
	parallel types.SuiteConfig
	isPart   bool
	repeat   int
	// series is set if the scenarios run without Ginkgo.
	series *Series

	// lastEnd is when the scenario before this one ended, and used is its cluster, not yet reset.
	lastEnd time.Time
	used    *cluster.Cluster
	current *report.Scenario
	saveErr error
}

type suiteKey struct{}

var errInterrupted = errors.New("interrupted")

// RunSuite runs the scenarios that the program has imported, once in a process. It writes the summary
// and the reports however the run ends. An error says why the run did not finish. For a matrix,
// repeats and several processes it starts the program again with the same arguments, and in such
// a child it does not return.
func RunSuite(ctx context.Context, options Options) (*report.Summary, error) {
	if orders := os.Getenv(partVariable); orders != "" {
		runAsPart(ctx, orders)
	}
	s := newSuite(options)
	return s.summary, s.account(func() error { return s.run(ctx) })
}

// Refuse leaves a summary which says that the run could not begin, in place of an earlier run's.
func Refuse(out string, why error) {
	_ = newSuite(Options{Out: out, Progress: io.Discard}).account(func() error { return why }) // the caller has the error
}

func newSuite(options Options) *suite {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	s := &suite{Options: options, progress: report.NewProgress(options.Progress), began: time.Now()}
	s.lastEnd = s.began
	s.summary = &report.Summary{Reason: "the run did not finish", Scenarios: []*report.Scenario{}}
	return s
}

// account does the work in a result folder that is this run's alone, and leaves the results there.
func (s *suite) account(work func() error) error {
	unlock, err := claimFolder(s.Out)
	if err != nil {
		return err
	}
	defer unlock()
	if earlier, err := report.Load(s.Out); err == nil {
		s.progress.Recall(earlier)
	}
	earlierParts, _ := fs.Glob(os.DirFS(s.Out), "part-[0-9]*/summary.json")
	for _, stale := range append(earlierParts, report.PageFile, report.MarkdownFile, report.VerifyFile, report.SoakFile) {
		_ = os.Remove(filepath.Join(s.Out, stale)) // a folder that refuses this also refuses the summary
	}
	if err = s.save(); err == nil {
		err = work()
	}
	if s.Conclude != nil {
		err = errors.Join(err, s.Conclude(s.summary))
	}
	if err == nil && !s.isPart {
		err = unmeasuredBudget(s.Budgets, s.summary.Scenarios)
	}
	if s.summary.Reason = ""; err != nil {
		s.summary.Reason = err.Error()
	}
	if saveErr := s.publish(); saveErr != nil {
		err = errors.Join(err, saveErr)
		s.summary.Reason = err.Error()
		_ = s.save() // it may be only the page that cannot be written
	}
	s.progress.Close()
	if !s.isPart && !errors.Is(err, ErrUsage) {
		s.progress.Verdict(s.summary, s.Out)
	}
	return err
}

func (s *suite) publish() error {
	if err := s.save(); err != nil || s.isPart {
		return err
	}
	if err := report.Render(s.Out, s.summary); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

func claimFolder(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("%w: the result folder: %w", ErrUsage, err)
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("the result folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w: another run is writing to %s; give this one another --out", ErrUsage, dir)
	}
	return func() { _ = lock.Close() }, nil
}

func (s *suite) run(ctx context.Context) error {
	// Ginkgo hears the same signals, and ends the scenario that is running.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, shard, shardOf, err := choose(s.Options)
	if err = errors.Join(s.validate(), err); err != nil {
		return fmt.Errorf("%w: %w", ErrUsage, err)
	}
	s.summary.Shard, s.summary.ShardOf = shard, shardOf
	if parts := s.parts(chosen); len(parts) > 1 {
		return s.runParts(ctx, parts)
	}
	s.summary.Scenarios = s.planned(chosen, s.repeat)
	if err := s.save(); err != nil {
		return err
	}
	return s.runSpecs(ctx, chosen)
}

// fail ends the current scenario, and does not return.
func (s *suite) fail(reason string) {
	ginkgo.GinkgoHelper()
	if s.series != nil {
		panic(failure(reason))
	}
	ginkgo.Fail(reason)
}

func (s *suite) save() error {
	if s.parallel.ParallelProcess > 1 {
		return nil // the first of Ginkgo's processes writes for all
	}
	s.summary.Seconds = secondsSince(s.began)
	if err := s.summary.Save(s.Out); err != nil {
		return fmt.Errorf("writing the results: %w", err)
	}
	return nil
}

func secondsSince(then time.Time) float64 { return rounded(time.Since(then).Seconds()) }

// spend adds the time since a moment to a sum of seconds.
func spend(sum *float64, since time.Time) { *sum = rounded(*sum + time.Since(since).Seconds()) }

func rounded(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
