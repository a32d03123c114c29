package harness

import (
	"errors"
	"fmt"
	"io"
	"slices"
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

// Violate ends a control, whose set-up is unsafe on purpose. It passes only if the named check is violated,
// and each mark stands in one of its stories, as `stoat check` prints them. Marks keep out any other cause.
func Violate(name check.Name, marks ...string) types.GomegaMatcher {
	return &verdictMatcher{expected: check.Violated, checks: []check.Name{name}, marks: marks}
}

type verdictMatcher struct {
	expected check.Verdict
	checks   []check.Name
	marks    []string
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
		if isViolated(result, name) && result.Waived[name] == "" {
			violated = append(violated, fmt.Sprintf("%s (%d)", name, result.Checks[name].Count))
		}
	}
	switch {
	case m.expected == check.Violated:
		return m.missedCatch(result)
	case result.Verdict == check.Violated:
		return "violated: " + strings.Join(violated, ", ")
	case result.Verdict != check.Held:
		return "inconclusive: " + strings.Join(result.Reasons, "; ")
	}
	return ""
}

// missedCatch is empty if a control was caught for the reason that it names.
func (m *verdictMatcher) missedCatch(result *check.Result) string {
	name := m.checks[0]
	if result.Verdict != check.Violated || !isViolated(result, name) {
		return fmt.Sprintf("the control was not caught: %s should be violated", name)
	}
	for _, mark := range m.marks {
		if !slices.ContainsFunc(result.Checks[name].Stories, func(s check.Story) bool { return strings.Contains(s.First+": "+s.What, mark) }) {
			return fmt.Sprintf("the control was caught for another reason: no story of %s says %q", name, mark)
		}
	}
	if name == check.Liveness && isViolated(result, check.NoLoss) && result.Waived[check.NoLoss] == "" {
		return "the control should only stand still, but it also lost messages"
	}
	return ""
}

func isViolated(result *check.Result, name check.Name) bool {
	outcome := result.Checks[name]
	return outcome != nil && outcome.Verdict == check.Violated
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
