package soak

import (
	"context"
	"fmt"
	"io"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
)

// Replays is how the runs of one plan went.
type Replays struct {
	// Violates is the check that the plan says it violates.
	Violates check.Name `json:"violates,omitzero"`
	Outcomes []Outcome  `json:"runs"`
}

// Replay runs a plan so many times, or until Ctrl-C.
func Replay(ctx context.Context, place Place, p plan.Plan, times int) (Replays, *report.Summary, error) {
	replays := Replays{Violates: p.Violates, Outcomes: []Outcome{}}
	summary, err := place.open(ctx, func(b bench) (err error) {
		if p, err = b.fit(p); err != nil {
			return err
		}
		for turn := 1; turn <= times; turn++ {
			if o, finished := b.run(p, fmt.Sprintf("replay %d of %d", turn, times)); finished {
				o.result = nil
				replays.Outcomes = append(replays.Outcomes, o)
			}
		}
		if len(replays.Outcomes) == 0 {
			return errNoRun
		}
		return nil
	})
	return replays, summary, err
}

// Print says how often each check was violated.
func (r Replays) Print(w io.Writer) {
	verdicts, violations, first := map[check.Verdict]int{}, map[check.Name]int{}, map[check.Name]Violation{}
	for _, o := range r.Outcomes {
		verdicts[o.Verdict]++
		for _, v := range o.Violations {
			if violations[v.Check]++; violations[v.Check] == 1 {
				first[v.Check] = v
			}
		}
	}
	fmt.Fprintf(w, "\n%d held, %d violated, %d inconclusive\n", verdicts[check.Held], verdicts[check.Violated], verdicts[check.Inconclusive])
	for _, name := range check.Names() {
		switch {
		case name == r.Violates:
			fmt.Fprintf(w, "the violation of %s came back in %d of %d runs\n", name, violations[name], len(r.Outcomes))
		case violations[name] > 0:
			fmt.Fprintf(w, "%s was violated in %d of %d runs\n", name, violations[name], len(r.Outcomes))
		}
		if violations[name] > 0 {
			Outcome{Violations: []Violation{first[name]}}.print(w)
		}
	}
}
