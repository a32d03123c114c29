package harness

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/report"
)

// Uphold passes if the history holds. The checks that it names must apply and be conclusive, and
// every other check that applies must hold too, unless it was waived.
func Uphold(checks ...check.Name) types.GomegaMatcher {
	return &verdictMatcher{expected: check.Held, checks: checks}
}

// Violate ends a control, whose set-up is unsafe on purpose. It passes only if the named check is violated.
func Violate(name check.Name) types.GomegaMatcher {
	return &verdictMatcher{expected: check.Violated, checks: []check.Name{name}}
}

type verdictMatcher struct {
	expected check.Verdict
	checks   []check.Name
	message  string
}

// Match seals the history, so that `stoat check` later finds in it all that this verdict rests on.
func (m *verdictMatcher) Match(actual any) (bool, error) {
	record, ok := actual.(Record)
	if !ok || record.run == nil || record.run.judged {
		return false, errors.New("the matchers Uphold and Violate judge the result of run.Finish(), once")
	}
	r := record.run
	r.result.Expected = m.expected
	if err := errors.Join(r.recordBudgets(), r.recordOwnChecks()); err != nil {
		return false, err
	}
	for _, name := range m.checks {
		r.history.Record(history.Event{Type: history.Promise, Check: string(name)})
	}
	r.history.Record(history.Event{Type: history.End})
	result, err := r.judge()
	if err = errors.Join(r.history.Err(), err); err != nil {
		return false, err
	}

	var details strings.Builder
	report.Checks(io.MultiWriter(&details, r.folder.aside("checks.txt")), result)
	if m.message = m.shortfall(result); m.message != "" {
		m.message += "\n" + strings.TrimRight(details.String(), "\n")
		return false, nil
	}
	r.result.Passed, r.result.Reason = true, ""
	r.suite.progress.Judged(result)
	return true, nil
}

// shortfall is empty if the result is the expected one.
func (m *verdictMatcher) shortfall(result *check.Result) string {
	var violated []string
	for _, name := range check.Names() {
		if outcome := result.Checks[name]; outcome != nil && outcome.Verdict == check.Violated && result.Waived[name] == "" {
			violated = append(violated, fmt.Sprintf("%s (%d)", name, outcome.Count))
		}
	}
	switch {
	case m.expected == check.Violated:
		if outcome := result.Checks[m.checks[0]]; result.Verdict != check.Violated || outcome == nil || outcome.Verdict != check.Violated {
			return fmt.Sprintf("the control was not caught: %s should be violated", m.checks[0])
		}
	case result.Verdict == check.Violated:
		return "violated: " + strings.Join(violated, ", ")
	case result.Verdict != check.Held:
		return "inconclusive: " + strings.Join(result.Reasons, "; ")
	}
	return ""
}

func (m *verdictMatcher) FailureMessage(any) string { return m.message }

// NegatedFailureMessage cannot make a scenario pass: only a match marks it so.
func (m *verdictMatcher) NegatedFailureMessage(any) string {
	return "use To with Uphold or Violate, not NotTo"
}

// judge checks the history as it stands, and copies the outcome into the summary.
func (r *Run) judge() (*check.Result, error) {
	r.judged = true
	result, err := check.File(r.historyPath())
	if err != nil {
		return nil, fmt.Errorf("judging the history: %w", err)
	}
	r.verdict = result
	r.result.Verdict, r.result.Confirmed, r.result.Notes = result.Verdict, result.Confirmed, result.Notes
	for _, fault := range result.Faults {
		r.result.Faults = append(r.result.Faults, report.Fault{Kind: fault.Kind, Effective: fault.Effective})
	}
	return result, nil
}
