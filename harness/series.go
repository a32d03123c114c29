package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/onsi/gomega/types"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/report"
)

// mostUses is how many scenarios of a series share a cluster, so that nothing in it grows with the series.
const mostUses = 30

// Series runs scenarios that are made up as it goes, one at a time and on warm clusters.
// It does without Ginkgo, which must know every scenario before the first.
type Series struct {
	suite *suite
	ctx   context.Context
	// run is the current scenario's, once it has started.
	run *Run
}

// Trial is a scenario for a series. It should hold.
type Trial struct {
	Name   string
	Labels []string
	// Limit bounds the whole scenario.
	Limit time.Duration
	// Rerun, given its folder, is the arguments that run it again. They are followed by --image and --out.
	Rerun func(folder string) []string
	// Steps go from Start to Finish.
	Steps func(context.Context) Record
}

// failure unwinds a scenario of a series.
type failure string

// RunSeries opens a series, and leaves the summary and the reports of all that work ran in it. Of the options it heeds
// Out, Progress and one image. Ctrl-C ends the series and is no error: the verdict is that of the scenarios that finished.
func RunSeries(ctx context.Context, options Options, work func(*Series) error) (*report.Summary, error) {
	s := newSuite(options)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process, and the watchdog tidies up. `timeout` sends its one signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	s.series = &Series{suite: s, ctx: ctx}
	return s.summary, s.account(func() (err error) {
		closeWorkshop, err := s.openWorkshop(ctx)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, closeWorkshop()) }()
		return errors.Join(work(s.series), s.saveErr)
	})
}

// Broker is the version in the image of the whole series, or empty if each scenario picks its own.
func (s *Series) Broker() string {
	if s.suite.broker == nil {
		return ""
	}
	return fmt.Sprintf("%d.%d.%d", s.suite.broker.Major(), s.suite.broker.Minor(), s.suite.broker.Patch())
}

// Progress takes lines for the person who watches.
func (s *Series) Progress() io.Writer { return s.suite.progress }

// Run runs one scenario. The result is nil if its history could not be judged. Both are nil
// if Ctrl-C came first, and the scenario then takes no part in the verdict.
func (s *Series) Run(trial Trial) (*report.Scenario, *check.Result) {
	if s.ctx.Err() != nil {
		return nil, nil
	}
	suite := s.suite
	scenario := &report.Scenario{
		Name: trial.Name, Labels: trial.Labels, Expected: check.Held, Reason: "it did not finish", Clients: []string{}, Faults: []report.Fault{},
	}
	suite.summary.Scenarios = append(suite.summary.Scenarios, scenario)
	suite.current, s.run = scenario, nil
	suite.progress.Begin(suite.summary, len(suite.summary.Scenarios)-1)

	ctx, cancel := context.WithTimeoutCause(s.ctx, trial.Limit, fmt.Errorf("the scenario took longer than %s", trial.Limit))
	defer cancel()
	err := attempt(context.WithValue(ctx, suiteKey{}, suite), trial.Steps)
	var result *check.Result
	if r := s.run; r != nil {
		cutShort := !r.judged && s.ctx.Err() != nil
		if err = errors.Join(err, r.close()); cutShort {
			suite.summary.Scenarios = suite.summary.Scenarios[:len(suite.summary.Scenarios)-1]
			fmt.Fprintln(suite.progress, "interrupted: this one takes no part in the verdict")
			suite.saveErr = errors.Join(suite.saveErr, os.RemoveAll(r.folder.path))
			return nil, nil
		}
		if r.cluster != nil && len(r.cluster.UsedBy) >= mostUses {
			r.cluster.Spoil()
		}
		suite.saveErr = errors.Join(suite.saveErr, r.compressHistory())
		if result = r.verdict; err != nil {
			scenario.Rerun = trial.rerun(scenario, r.folder.path)
		}
	}
	if err != nil {
		scenario.Passed, scenario.Reason = false, err.Error()
	}
	scenario.Seconds, suite.lastEnd = max(secondsSince(suite.lastEnd), 0.001), time.Now()
	suite.progress.End(suite.summary, scenario, suite.Out)
	suite.saveErr = errors.Join(suite.saveErr, suite.save())
	return scenario, result
}

// attempt returns why a scenario did not hold.
func attempt(ctx context.Context, steps func(context.Context) Record) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case failure:
			err = errors.New(string(thrown))
		default:
			err = fmt.Errorf("panic: %v\n%s", thrown, debug.Stack())
		}
	}()
	return mismatch(Uphold(), steps(ctx))
}

func mismatch(matcher types.GomegaMatcher, record Record) error {
	matched, err := matcher.Match(record)
	if err == nil && !matched {
		err = errors.New(matcher.FailureMessage(record))
	}
	return err
}

// compressHistory keeps a long series from filling the disk.
func (r *Run) compressHistory() error {
	if err := history.Compress(r.historyPath()); err != nil {
		return err
	}
	r.result.History += history.CompressedSuffix
	return nil
}
