package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/gofrs/flock"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/report"
)

// ErrUsage marks a run that could not begin because of what it was asked to do.
var ErrUsage = errors.New("bad usage")

// Options say which scenarios to run and where the results go.
type Options struct {
	// Labels is a Ginkgo label filter, or "all".
	Labels string
	// Names keeps only the scenarios whose name has one of these in it.
	Names []string
	// Out is the result folder.
	Out string
	// Progress gets what a person watches.
	Progress io.Writer
}

// suite is one run of many scenarios. Specs find it in their context.
type suite struct {
	Options
	*Workshop
	progress *report.Progress
	pool     *cluster.Pool
	summary  *report.Summary
	began    time.Time

	// lastEnd is when the scenario before this one ended, and used is its cluster, not yet reset.
	lastEnd time.Time
	used    *cluster.Cluster
	current *report.Scenario
	saveErr error
}

type suiteKey struct{}

// RunSuite runs the scenarios that the program has imported, once in a process. It writes
// summary.json and junit.xml however the run ends. An error says why the run did not finish.
func RunSuite(ctx context.Context, options Options) (*report.Summary, error) {
	s := &suite{Options: options, progress: report.NewProgress(options.Progress), began: time.Now()}
	s.lastEnd = s.began
	s.summary = &report.Summary{Reason: "the run did not finish", Scenarios: []*report.Scenario{}}
	unlock, err := claimFolder(options.Out)
	if err != nil {
		return s.summary, err
	}
	defer unlock()

	if err = s.run(ctx); err == nil {
		s.summary.Reason = ""
	} else {
		s.summary.Reason = err.Error()
	}
	if saveErr := s.save(); saveErr != nil {
		s.summary.Reason = saveErr.Error()
		s.summary.Judge()
		err = errors.Join(err, saveErr)
	}
	s.progress.Verdict(s.summary, s.Out)
	return s.summary, err
}

func claimFolder(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("%w: the result folder: %w", ErrUsage, err)
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("the result folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w: another run is writing to %s", ErrUsage, dir)
	}
	return func() { _ = lock.Close() }, nil
}

func (s *suite) run(ctx context.Context) (err error) {
	// Ginkgo hears the same signals, and ends the scenario that is running.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, err := s.plan()
	if err = errors.Join(err, s.save()); err != nil {
		return err
	}
	if s.Workshop, err = Prepare(ctx, s.progress, DefaultVersions()...); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Engine.Close()) }()
	s.pool, s.summary.Libraries = cluster.NewPool(s.Engine), s.Runtimes.Libraries()

	// Not before the plan: Ginkgo's preview drops every node that stands outside a container.
	ginkgo.ReportBeforeEach(s.begin)
	ginkgo.ReportAfterEach(s.end)
	gomega.RegisterFailHandler(ginkgo.Fail)
	formatter.ColorableStdOut = io.Discard // Progress says all that Ginkgo's reporter would
	passed := ginkgo.RunSpecs(noTest{}, "stoat", config,
		ginkgo.AroundNode(func(ctx context.Context) context.Context { return context.WithValue(ctx, suiteKey{}, s) }))
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case !passed && !slices.ContainsFunc(s.summary.Scenarios, func(s *report.Scenario) bool { return !s.Passed }):
		return errors.New("a Ginkgo node outside the scenarios failed")
	}
	return s.saveErr
}

// noTest stands in for a testing.T: the summary carries the outcome.
type noTest struct{}

func (noTest) Fail() {}

// plan lists the chosen scenarios in the summary, so that any that never runs keeps the run from passing.
func (s *suite) plan() (types.SuiteConfig, error) {
	config, err := s.ginkgoConfig()
	if err != nil {
		return config, err
	}
	var labels []string
	for _, spec := range ginkgo.PreviewSpecs("stoat", config).SpecReports {
		labels = append(labels, spec.Labels()...)
		if spec.LeafNodeType != types.NodeTypeIt || spec.State == types.SpecStateSkipped {
			continue
		}
		if s.scenario(spec) != nil {
			return config, fmt.Errorf("%w: two scenarios are named %q", ErrUsage, spec.FullText())
		}
		scenario := &report.Scenario{
			Name: spec.FullText(), Labels: spec.Labels(), Expected: check.Held, Reason: "it did not run",
			Clients: []string{}, Faults: []report.Fault{},
		}
		if slices.Contains(scenario.Labels, "control") {
			scenario.Expected = check.Violated
		}
		s.summary.Scenarios = append(s.summary.Scenarios, scenario)
	}
	if len(s.summary.Scenarios) == 0 {
		slices.Sort(labels)
		return config, fmt.Errorf("%w: no scenario matches the labels %q and the names %q; the labels are: %s",
			ErrUsage, s.Labels, s.Names, strings.Join(slices.Compact(labels), ", "))
	}
	return config, nil
}

func (s *suite) ginkgoConfig() (types.SuiteConfig, error) {
	config := types.NewDefaultSuiteConfig()
	config.RandomSeed = 1           // the same order every time
	config.Timeout = 24 * time.Hour // each wait has a limit of its own
	if !strings.EqualFold(strings.TrimSpace(s.Labels), "all") {
		config.LabelFilter = s.Labels
	}
	for _, name := range s.Names {
		config.FocusStrings = append(config.FocusStrings, "(?i)"+regexp.QuoteMeta(name))
	}
	if _, err := types.ParseLabelFilter(config.LabelFilter); err != nil {
		return config, fmt.Errorf("%w: the label filter %q is not valid: %s", ErrUsage, s.Labels, ansi.Strip(err.Error()))
	}
	return config, nil
}

func (s *suite) scenario(spec ginkgo.SpecReport) *report.Scenario {
	for _, scenario := range s.summary.Scenarios {
		if scenario.Name == spec.FullText() {
			return scenario
		}
	}
	return nil
}

func (s *suite) begin(spec ginkgo.SpecReport) {
	if s.current = s.scenario(spec); s.current == nil || spec.State == types.SpecStateSkipped {
		s.current = nil
		return
	}
	s.current.Reason = "the scenario never judged its history: it must end in Expect(run.Finish()).To(…)"
	s.progress.Begin(slices.Index(s.summary.Scenarios, s.current)+1, len(s.summary.Scenarios), s.current)
}

func (s *suite) end(spec ginkgo.SpecReport) {
	scenario := s.current
	if scenario == nil {
		return
	}
	switch spec.State {
	case types.SpecStatePassed:
	case types.SpecStateFailed:
		scenario.Passed, scenario.Reason = false, fmt.Sprintf("%s\nat %s", spec.Failure.Message, spec.Failure.Location)
	default:
		scenario.Passed = false
		scenario.Reason = strings.TrimSpace(fmt.Sprintln(spec.State, spec.Failure.Message, spec.Failure.ForwardedPanic))
		if spec.State == types.SpecStatePanicked {
			scenario.Reason += "\n" + spec.Failure.Location.FullStackTrace
		}
	}
	scenario.Seconds, s.lastEnd = max(secondsSince(s.lastEnd), 0.001), time.Now()
	s.progress.End(scenario, s.Out)
	s.saveErr = errors.Join(s.saveErr, s.save())
}

func (s *suite) save() error {
	s.summary.Seconds = secondsSince(s.began)
	if err := s.summary.Save(s.Out); err != nil {
		return fmt.Errorf("writing the results: %w", err)
	}
	return nil
}

func secondsSince(then time.Time) float64 { return math.Round(time.Since(then).Seconds()*1000) / 1000 }
