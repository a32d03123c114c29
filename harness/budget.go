package harness

import (
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/report"
)

// MaxStall is a budget for the longest time without a confirm while a fault is active.
func MaxStall(most time.Duration) Setup { return within(budget.Stall, int64(most)) }

// MaxResync is a budget for the time from a healed cluster until its replicas have caught up.
func MaxResync(most time.Duration) Setup { return within(budget.Resync, int64(most)) }

// MaxP99 is a budget for the time from a message's first publish to its confirm.
func MaxP99(most time.Duration) Setup { return within(budget.P99, int64(most)) }

// MaxRepeats is a budget for the legal repeats that consumers get.
func MaxRepeats(most int) Setup { return within(budget.Repeats, int64(most)) }

func within(kind budget.Kind, most int64) Setup {
	return func(s *setup) { s.limits = append(s.limits, budget.Limit{Kind: kind, Most: most}) }
}

// allowTimeToResync keeps the scenario from giving up on replicas that are still within their budget.
func (r *Run) allowTimeToResync() {
	for _, limit := range slices.Concat(r.setup.limits, r.suite.Budgets) {
		if limit.Kind == budget.Resync {
			r.syncLimit = max(r.syncLimit, time.Duration(limit.Most))
		}
	}
}

// recordBudgets writes each budget into the history as an expectation. The scenario's own must have
// something to measure. The run's spare the controls, and must have something in some scenario.
func (r *Run) recordBudgets() error {
	limits := r.setup.limits
	if r.result.Expected == check.Held {
		limits = slices.Concat(limits, r.suite.Budgets)
	}
	if len(limits) == 0 {
		return nil
	}
	costs, err := budget.Measure(r.historyPath(), slices.ContainsFunc(r.queues, func(q *Queue) bool { return q.loaded }))
	if err != nil {
		return fmt.Errorf("measuring the budgets: %w", err)
	}
	for index, limit := range limits {
		outcome, measured := limit.Judge(costs)
		switch {
		case measured:
			r.result.Budgets = append(r.result.Budgets, outcome)
			r.Expect("budget: "+limit.String(), outcome.Met, "it was "+outcome.Measured)
			r.history.Record(history.Event{Type: history.Promise, Check: string(check.Expectations)})
			r.step(fmt.Sprintf("budget: %s; it was %s", limit, outcome.Measured))
		case index < len(r.setup.limits):
			r.doubt(nothingToMeasure(limit).Error())
		default:
			r.Note(nothingToMeasure(limit).Error())
		}
	}
	return nil
}

func nothingToMeasure(limit budget.Limit) error {
	_, needs := limit.Kind.Describe()
	return fmt.Errorf("the budget %q had nothing to measure: it needs %s", limit, needs)
}

// unmeasuredBudget refuses a run in which no scenario was held to one of the run's budgets.
func unmeasuredBudget(limits []budget.Limit, scenarios []*report.Scenario) error {
	measured := map[budget.Kind]bool{}
	for _, scenario := range scenarios {
		if !scenario.Passed {
			return nil // the run does not hold in any case, and this may be the scenario that had something
		}
		for _, outcome := range scenario.Budgets {
			measured[outcome.Kind] = measured[outcome.Kind] || scenario.Expected == check.Held
		}
	}
	for _, limit := range limits {
		if !measured[limit.Kind] && len(scenarios) > 0 {
			return nothingToMeasure(limit)
		}
	}
	return nil
}
