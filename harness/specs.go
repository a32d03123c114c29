package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/lineup"
	"github.com/stoat-harness/stoat/harness/report"
)

// unfinished is the reason that a scenario keeps if stoat is killed during it.
const unfinished = "it did not finish"

// runSpecs runs the scenarios in this process.
func (s *suite) runSpecs(ctx context.Context, chosen []lineup.Scenario) (err error) {
	closeWorkshop, err := s.openWorkshop(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeWorkshop()) }()

	// Not before the plan: Ginkgo's preview drops every node that stands outside a container.
	ginkgo.ReportBeforeEach(s.begin)
	ginkgo.ReportAfterEach(s.end)
	config := ginkgoConfig(chosen)
	if s.parallel.ParallelTotal > 1 {
		s.joinGinkgosProcesses(&config)
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	formatter.ColorableStdOut = io.Discard // Progress says all that Ginkgo's reporter would
	passed := ginkgo.RunSpecs(noTest{}, suiteName, config,
		ginkgo.AroundNode(func(ctx context.Context) context.Context { return context.WithValue(ctx, suiteKey{}, s) }))
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case !passed && !slices.ContainsFunc(s.summary.Scenarios, func(s *report.Scenario) bool { return !s.Passed }):
		return errors.New("a Ginkgo node outside the scenarios failed")
	}
	return s.saveErr
}

// noTest stands in for a testing.T: the summary carries the outcome.
type noTest struct{}

func (noTest) Fail() {}

func (s *suite) indexOf(name string) int {
	return slices.IndexFunc(s.summary.Scenarios, func(scenario *report.Scenario) bool { return scenario.Name == name })
}

// setAside takes a scenario out of the verdict, because the broker's version cannot serve it.
func (s *suite) setAside(scenario *report.Scenario) {
	s.summary.Scenarios = slices.DeleteFunc(s.summary.Scenarios, func(other *report.Scenario) bool { return other.Name == scenario.Name })
	s.summary.NotApplicable = append(s.summary.NotApplicable, scenario)
}

func (s *suite) begin(spec ginkgo.SpecReport) {
	index := s.indexOf(spec.FullText())
	if s.current = nil; index < 0 || spec.State == types.SpecStateSkipped {
		return
	}
	s.current = s.summary.Scenarios[index]
	s.current.Reason = unfinished
	if s.broker != nil {
		useImage(s.current, s.image)
	}
	s.progress.Begin(s.summary, index)
}

func (s *suite) end(spec ginkgo.SpecReport) {
	scenario := s.current
	if scenario == nil {
		return
	}
	if slices.Contains(s.summary.NotApplicable, scenario) {
		s.progress.NotApplicable(scenario)
	} else {
		explain(scenario, spec)
		if !scenario.Passed {
			scenario.Rerun = s.rerun(scenario)
			if s.Keep && !spec.State.Is(types.SpecStateInterrupted) {
				s.keepCluster(scenario)
			}
		}
		scenario.Seconds, s.lastEnd = max(secondsSince(s.lastEnd), 0.001), time.Now()
		s.progress.End(s.summary, scenario, s.Out)
	}
	if s.parallel.ParallelTotal > 1 {
		s.tellFirstProcess(scenario)
	}
	s.saveErr = errors.Join(s.saveErr, s.save())
}

// explain gives a scenario the reason for which Ginkgo ended it.
func explain(scenario *report.Scenario, spec ginkgo.SpecReport) {
	switch spec.State {
	case types.SpecStatePassed:
		if scenario.Reason == unfinished {
			scenario.Reason = "the scenario never judged its history: it must end in Expect(run.Finish()).To(…)"
		}
	case types.SpecStateFailed:
		scenario.Passed, scenario.Reason = false, fmt.Sprintf("%s\nat %s", spec.Failure.Message, spec.Failure.Location)
	default:
		scenario.Passed = false
		scenario.Reason = strings.TrimSpace(fmt.Sprintln(spec.State, spec.Failure.Message, spec.Failure.ForwardedPanic))
		if spec.State == types.SpecStatePanicked {
			scenario.Reason += "\n" + spec.Failure.Location.FullStackTrace
		}
	}
}
