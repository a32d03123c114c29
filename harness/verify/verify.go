// Package verify tries a team's own definitions, configuration and applications under faults, and says
// for each queue and fault whether messages were lost.
package verify

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

// The trials are the scenarios of one group, with a label that no other has.
const (
	group = "your system:"
	label = "your-system"
)

// Outcome is a run's summary and its table.
type Outcome struct {
	Verdict      check.Verdict        `json:"verdict"`
	Summary      *report.Summary      `json:"summary"`
	Verification *report.Verification `json:"verification"`
}

// verification is one run of the command.
type verification struct {
	Options
	system *system.System
	faults []string
	// plan is made before any broker boots, for the defects that it finds and for the rows of a trial that does not run.
	plan   *probe.Plan
	trials map[string]*trial
	// obstacle is why no later trial can begin.
	obstacle error
}

// Run verifies a system, once in a process. It writes the results however it ends. An error that is
// harness.ErrUsage names a defect in the options or the files.
func Run(ctx context.Context, options Options) (*Outcome, error) {
	v := &verification{Options: options, trials: map[string]*trial{}}
	if err := v.prepare(); err != nil {
		harness.Refuse(options.Out, err)
		return nil, fmt.Errorf("%w: %w", harness.ErrUsage, err)
	}
	harness.Register(group, label, v.faults, v.try)
	outcome := &Outcome{}
	suite := harness.Options{Labels: label, Bare: true, Out: v.Out, Progress: v.Progress, Rerun: v.rerun, Conclude: func(summary *report.Summary) error {
		if errors.Is(v.obstacle, harness.ErrUsage) {
			return v.obstacle
		}
		outcome.Verification = v.tabulate(summary)
		v.show(outcome.Verification)
		return outcome.Verification.Save(v.Out)
	}}
	if v.Image != "" && !cluster.IsVersion(v.Image) {
		suite.Images = []string{v.Image}
	}
	var err error
	outcome.Summary, err = harness.RunSuite(ctx, suite)
	if outcome.Verdict = outcome.Summary.Verdict; outcome.Verification != nil && len(outcome.Verification.Cells) > 0 {
		outcome.Verdict = report.Worst(outcome.Verdict, outcome.Verification.Verdict())
	}
	return outcome, err
}

// prepare finds all that is wrong without a broker.
func (v *verification) prepare() (err error) {
	if v.system, err = system.Load(v.Files); err != nil {
		return err
	}
	if v.faults, err = v.chosenFaults(); err != nil {
		return err
	}
	if cluster.IsVersion(v.Image) {
		v.system.Series = v.Image
	}
	if v.plan, err = probe.NewPlan(v.system.Definitions, v.system.Broker(v.system.Series, v.Nodes), v.Skip); err != nil {
		return err
	}
	if len(v.plan.Queues) == 0 && v.Applications == nil {
		return fmt.Errorf("there is nothing to verify: %s has no queue to try, and no application is given", v.Definitions)
	}
	return v.checkUpgrade()
}

// rerun leaves out the applications' flags, whose commands may hold secrets.
func (v *verification) rerun(scenario *report.Scenario) string {
	words := []string{"stoat", "verify"}
	for _, flag := range [][2]string{{"definitions", v.Definitions}, {"conf", v.Conf}, {"image", v.Image}, {"nodes", fmt.Sprint(v.Nodes)}} {
		if flag[1] != "" {
			words = append(words, "--"+flag[0], flag[1])
		}
	}
	for _, queue := range v.Skip {
		words = append(words, "--skip", queue)
	}
	if v.AsQuorum {
		words = append(words, "--as-quorum")
	}
	if name := faultOf(scenario); name == Upgrade {
		words = append(words, "--upgrade-to", v.UpgradeTo)
	} else {
		words = append(words, "--faults", name)
	}
	command := shellescape.QuoteCommand(append(words, "--out", filepath.Join(v.Out, "rerun")))
	if v.Applications != nil {
		command += " # and the applications' flags"
	}
	return command
}

func faultOf(scenario *report.Scenario) string { return strings.TrimPrefix(scenario.Name, group+" ") }
