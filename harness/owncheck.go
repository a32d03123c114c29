package harness

import (
	"errors"
	"fmt"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// Check is a rule of a user's own about a whole history.
type Check interface {
	// Observe gets every event in the order of the file. Only one client's events stand in the order in which they happened.
	Observe(*history.Event)
	// Conclude says how many cases it looked at, and what broke the rule. With no case, the scenario is inconclusive.
	Conclude() (judged int, violation error)
}

type namedCheck struct {
	rule string
	Check
}

// Check adds a check, which runs when the scenario is judged. Its outcome is recorded as an
// expectation, so `stoat check` gives the same verdict without the check's code.
func (r *Run) Check(rule string, own Check) { r.checks = append(r.checks, namedCheck{rule, own}) }

func (r *Run) recordOwnChecks() error {
	if len(r.checks) == 0 {
		return nil
	}
	file, err := history.Open(r.historyPath())
	if err != nil {
		return err
	}
	err = history.Each(file, func(event *history.Event) error {
		for _, own := range r.checks {
			own.Observe(event)
		}
		return nil
	})
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	for _, own := range r.checks {
		switch judged, violation := own.Conclude(); {
		case violation != nil:
			r.Expect(own.rule, false, violation)
		case judged > 0:
			r.Expect(own.rule, true, fmt.Sprint(judged, " judged"))
		default:
			r.doubt(fmt.Sprintf("the check %q had nothing to judge", own.rule))
		}
	}
	r.history.Record(history.Event{Type: history.Promise, Check: string(check.Expectations)})
	return nil
}
