package report

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/check"
)

// SummaryFormat is the version of summary.json that this release writes.
const SummaryFormat = 1

// Summary is a whole run, as summary.json has it.
type Summary struct {
	Format  int           `json:"format"`
	Verdict check.Verdict `json:"verdict"`
	Seconds float64       `json:"seconds"`
	// Reason says why the run as a whole did not finish.
	Reason    string            `json:"reason,omitzero"`
	Libraries map[string]string `json:"libraries,omitzero"`
	// Shard is the part of a split suite that this run was, such as "2/4".
	Shard string `json:"shard,omitzero"`
	// ShardOf is a checksum of the scenarios and images that were split. All shards of one suite have the same.
	ShardOf string `json:"shard_of,omitzero"`
	// NotApplicable has the scenarios that were left out because of the broker's version. They take no part in the verdict.
	NotApplicable []*Scenario `json:"not_applicable,omitzero"`
	Scenarios     []*Scenario `json:"scenarios"`
}

// Scenario is one scenario's result. One that was planned and has not run is inconclusive.
type Scenario struct {
	Name    string   `json:"name"`
	Labels  []string `json:"labels"`
	Image   string   `json:"image"`
	Digest  string   `json:"digest,omitzero"`
	StandIn bool     `json:"stand_in,omitzero"`
	Broker  string   `json:"broker"`
	Nodes   int      `json:"nodes"`
	Clients []string `json:"clients"`

	// Verdict is what `stoat check` says of History.
	Verdict  check.Verdict `json:"verdict"`
	Expected check.Verdict `json:"expected"`
	// Passed is true if the scenario ran to its end and got the verdict that it expected, for the reason that it named.
	Passed bool `json:"passed"`
	// Reason says why it did not pass.
	Reason string `json:"reason,omitzero"`

	// Rerun is the one command that runs it again, on the same image.
	Rerun string `json:"rerun,omitzero"`
	// Kept says how to reach its cluster, if that was left up.
	Kept string `json:"kept,omitzero"`
	// Repeat counts from 1 in a run with --repeat.
	Repeat int `json:"repeat,omitzero"`
	// Budgets are those that had something to measure.
	Budgets []budget.Outcome `json:"budgets,omitzero"`
	// OutOfMemory names the nodes that the kernel killed for lack of memory.
	OutOfMemory []string `json:"out_of_memory,omitzero"`

	Seconds      float64 `json:"seconds"`
	SetupSeconds float64 `json:"setup_seconds"`
	Spent        Spent   `json:"spent,omitzero"`
	Confirmed    int     `json:"confirmed"`
	Faults       []Fault `json:"faults"`
	// Notes name shortened timers and whatever else a reader should know.
	Notes []string `json:"notes,omitzero"`
	// ClusterUsedBy names the scenarios that had the same cluster before.
	ClusterUsedBy []string `json:"cluster_used_by,omitzero"`
	History       string   `json:"history"`
}

// Spent is the seconds that a scenario waited for its faults and for its end. Most of the rest is set-up and traffic.
type Spent struct {
	// Biting runs from a fault's injection to its evidence.
	Biting float64 `json:"biting"`
	// Healing ends with a healthy cluster, and Resyncing with its leaders and replicas.
	Healing   float64 `json:"healing"`
	Resyncing float64 `json:"resyncing"`
	Draining  float64 `json:"draining"`
}

// Fault is a fault that a scenario asked for.
type Fault struct {
	Kind      string `json:"kind"`
	Effective bool   `json:"effective"`
}

// Broken says whether a promise was broken: the scenario should have held, and was violated.
func (s *Scenario) Broken() bool { return s.Expected == check.Held && s.Verdict == check.Violated }

// Judge sets the run's verdict from its scenarios.
func (s *Summary) Judge() {
	allPassed := len(s.Scenarios) > 0 && s.Reason == ""
	for _, scenario := range s.Scenarios {
		if scenario.Broken() {
			s.Verdict = check.Violated
			return
		}
		allPassed = allPassed && scenario.Passed
	}
	if s.Verdict = check.Inconclusive; allPassed {
		s.Verdict = check.Held
	}
}

// Save judges the run and writes summary.json and junit.xml into dir.
func (s *Summary) Save(dir string) error {
	s.Format = SummaryFormat
	s.Judge()
	junit, err := s.junit()
	if err != nil {
		return err
	}
	return errors.Join(writeJSON(filepath.Join(dir, summaryFile), s), replaceFile(filepath.Join(dir, junitFile), junit))
}

// replaceFile never leaves half a file, nor the old one if the new cannot be written.
func replaceFile(path string, content []byte) error {
	draft := path + ".draft"
	if err := os.WriteFile(draft, append(content, '\n'), 0o644); err != nil {
		_, _ = os.Remove(draft), os.Remove(path)
		return err
	}
	return os.Rename(draft, path)
}
