// Package soak runs plans on real brokers: many from a seed, one again and again, or ever smaller ones.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
)

// planFile is the plan in each run's folder.
const planFile = "plan.json"

// Place says where plans run, and where their results go.
type Place struct {
	// Image, if set, replaces each plan's broker.
	Image    string
	Out      string
	Progress io.Writer
}

// Outcome is one run of a plan.
type Outcome struct {
	Verdict check.Verdict `json:"verdict"`
	// Plan is the path of its plan, beside its history.
	Plan       string      `json:"plan,omitzero"`
	Violations []Violation `json:"violations,omitzero"`
	// Reason says why it is inconclusive.
	Reason string `json:"reason,omitzero"`

	result *check.Result
}

// Violation is a violated check.
type Violation struct {
	Check check.Name `json:"check"`
	Count int        `json:"count"`
	First string     `json:"first"`
	// Resembles names known bugs of the broker with the same marks. It changes no verdict.
	Resembles []string `json:"resembles,omitzero"`
}

func (v Violation) String() string {
	text := fmt.Sprintf("%s (%d): %.200s", v.Check, v.Count, v.First)
	if len(v.Resembles) > 0 {
		text += "\n  resembles a known finding: " + strings.Join(v.Resembles, "; ")
	}
	return text
}

func (o Outcome) violates(name check.Name) bool {
	return slices.ContainsFunc(o.Violations, func(v Violation) bool { return v.Check == name })
}

// runner runs a plan once, under a name that no other run has. It returns false if Ctrl-C came first.
type runner func(p plan.Plan, name string) (Outcome, bool)

// bench is a place with its clusters ready.
type bench struct {
	Place
	series *harness.Series
}

func (p Place) open(ctx context.Context, work func(bench) error) (*report.Summary, error) {
	options := harness.Options{Out: p.Out, Progress: p.Progress}
	if p.Image != "" {
		options.Images = []string{p.Image}
	}
	return harness.RunSeries(ctx, options, func(series *harness.Series) error { return work(bench{p, series}) })
}

// fit moves a plan to the broker in the place's image.
func (b bench) fit(p plan.Plan) (plan.Plan, error) {
	if b.Image == "" {
		return p, nil
	}
	p.Broker = b.series.Broker()
	if err := p.Check(); err != nil {
		return p, fmt.Errorf("%w: on %s: %w", harness.ErrUsage, b.Image, err)
	}
	return p, nil
}

func (b bench) run(p plan.Plan, name string) (Outcome, bool) {
	scenario, result := b.series.Run(harness.Trial{
		Name: fmt.Sprintf("%s: %s", name, p), Labels: []string{"soak", string(p.Queue)}, Steps: scriptOf(p).perform,
		// Only a backstop, with room to fetch an image: each wait has a bound of its own.
		Limit: 5*time.Minute + time.Duration(len(p.Faults))*patience,
		Rerun: func(folder string) []string { return []string{"replay", filepath.Join(folder, planFile)} },
	})
	if scenario == nil {
		return Outcome{}, false
	}
	o := outcomeOf(p, scenario, result)
	if scenario.History != "" {
		if p.Violates = ""; len(o.Violations) > 0 {
			p.Violates = o.Violations[0].Check
		}
		o.Plan = filepath.Join(b.Out, filepath.Dir(scenario.History), planFile)
		if err := os.WriteFile(o.Plan, p.JSON(), 0o644); err != nil {
			fmt.Fprintf(b.series.Progress(), "the plan is not saved: %v\n%s", err, p.JSON())
		}
	}
	for _, v := range o.Violations {
		for _, known := range v.Resembles {
			fmt.Fprintf(b.series.Progress(), "%s resembles a known finding: %s\n", v.Check, known)
		}
	}
	return o, true
}

func outcomeOf(p plan.Plan, scenario *report.Scenario, result *check.Result) Outcome {
	o := Outcome{Verdict: scenario.Verdict, result: result}
	if !scenario.Passed && o.Verdict != check.Violated {
		o.Verdict = check.Inconclusive
		o.Reason, _, _ = strings.Cut(scenario.Reason, "\n")
	}
	for _, name := range check.Names() {
		if o.Verdict != check.Violated {
			break
		}
		if judged := result.Checks[name]; judged != nil && judged.Verdict == check.Violated {
			first, _, _ := strings.Cut(judged.Stories[0].What, "\n")
			o.Violations = append(o.Violations, Violation{name, judged.Count, first, resembles(p, name, judged)})
		}
	}
	return o
}

var errNoRun = errors.New("interrupted before a plan had finished")
