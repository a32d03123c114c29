package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
)

// Comparison is what changed between two runs. It marshals to what `stoat compare --json` prints.
type Comparison struct {
	// Verdict is violated if any scenario regressed. Measures take no part in it.
	Verdict check.Verdict `json:"verdict"`
	// Reasons say what keeps the comparison from being conclusive.
	Reasons   []string         `json:"reasons"`
	Versions  []VersionChange  `json:"versions"`
	Scenarios []ScenarioChange `json:"scenarios"`
}

// VersionChange is a broker or a library that differs. A side that did not have it is empty.
type VersionChange struct {
	Name string `json:"name"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Change says what became of a scenario.
type Change string

// The changes. The first three are regressions.
const (
	NewViolation    Change = "new violation"
	NewlyFailing    Change = "newly not passing"
	WentMissing     Change = "missing"
	StillUnproven   Change = "still not passing"
	StillViolated   Change = "still violated"
	NoLongerApplies Change = "not applicable"
	Fixed           Change = "fixed"
	Added           Change = "added"
	Unchanged       Change = "unchanged"
)

func (c Change) verdict() check.Verdict {
	switch c {
	case NewViolation, NewlyFailing, WentMissing:
		return check.Violated
	case StillUnproven:
		return check.Inconclusive
	default:
		return check.Held
	}
}

// ScenarioChange is one scenario on one broker series, over all its repeats.
type ScenarioChange struct {
	Name      string `json:"name"`
	OldBroker string `json:"old_broker,omitzero"`
	NewBroker string `json:"new_broker,omitzero"`
	Change    Change `json:"change"`
	Detail    string `json:"detail,omitzero"`
	// Measures are compared only where both sides passed.
	Measures []MeasureChange `json:"measures,omitzero"`
}

// MeasureChange holds the medians of a figure. Trend is "worse", "better", or "same" within noise.
type MeasureChange struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	Old   float64 `json:"old"`
	New   float64 `json:"new"`
	Trend string  `json:"trend"`
	label string
}

// Compare tells what changed from the run in one result folder to the run in another.
func Compare(oldDir, newDir string) (*Comparison, error) {
	before, err := Load(oldDir)
	if err != nil {
		return nil, err
	}
	after, err := Load(newDir)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Reasons: []string{}, Versions: versionChanges(before, after), Scenarios: []ScenarioChange{}}
	var verdicts []check.Verdict
	shared := false
	for _, pair := range pairUp(groupsOf(oldDir, before), groupsOf(newDir, after)) {
		change := compareGroups(pair[0], pair[1])
		c.Scenarios, verdicts = append(c.Scenarios, change), append(verdicts, change.Change.verdict())
		shared = shared || pair[0].ran() && pair[1].ran()
	}
	if after.Reason != "" {
		c.Reasons = append(c.Reasons, "the new run is not complete: "+after.Reason)
	}
	if !shared {
		c.Reasons = append(c.Reasons, "no scenario is in both runs")
	}
	if len(c.Reasons) > 0 {
		verdicts = append(verdicts, check.Inconclusive)
	}
	c.Verdict = Worst(verdicts...)
	return c, nil
}

func versionChanges(before, after *Summary) []VersionChange {
	was, is := before.versions(), after.versions()
	changes := []VersionChange{}
	for _, name := range distinct(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))) {
		if was[name] != is[name] {
			changes = append(changes, VersionChange{name, was[name], is[name]})
		}
	}
	return changes
}

func (s *Summary) versions() map[string]string {
	var brokers []string
	for _, scenario := range s.Scenarios {
		if scenario.Broker != "" && scenario.StandIn {
			brokers = append(brokers, scenario.Broker+" (stand-in)")
		} else if scenario.Broker != "" {
			brokers = append(brokers, scenario.Broker)
		}
	}
	versions := map[string]string{"RabbitMQ": strings.Join(distinct(brokers), ", ")}
	maps.Copy(versions, s.Libraries)
	return versions
}

func compareGroups(before, after *group) ScenarioChange {
	c := ScenarioChange{Name: cmp.Or(before.name, after.name), OldBroker: before.broker, NewBroker: after.broker}
	failed, failedBefore := after.worst(), before.worst()
	if failed != nil {
		c.Detail = firstLine(failed.Reason)
	}
	switch {
	case after.leftOut != nil && !after.ran():
		c.Change, c.Detail = NoLongerApplies, firstLine(after.leftOut.Reason)
	case !after.ran():
		c.Change = WentMissing
	case failed == nil && !before.ran():
		c.Change = Added
	case failed == nil && failedBefore != nil:
		c.Change = Fixed
	case failed == nil:
		c.Change = Unchanged
		c.Measures, c.Detail = compareMeasures(before, after)
	case failed.Broken() && (failedBefore == nil || !failedBefore.Broken()):
		c.Change = NewViolation
	case failed.Broken():
		c.compareViolations(before, after)
	case failedBefore == nil:
		c.Change = NewlyFailing
	default:
		c.Change = StillUnproven
	}
	return c
}

// compareViolations keeps an old violation from hiding a new one of another check.
func (c *ScenarioChange) compareViolations(before, after *group) {
	was, oldErr := before.violations()
	is, newErr := after.violations()
	if err := cmp.Or(oldErr, newErr); err != nil {
		c.Change, c.Detail = StillUnproven, fmt.Sprintf("violated in both runs, but by which checks is unknown: %v", err)
		return
	}
	c.Change = StillViolated
	if fresh := slices.DeleteFunc(is, func(name string) bool { return slices.Contains(was, name) }); len(fresh) > 0 {
		c.Change, c.Detail = NewViolation, "now also violated: "+strings.Join(fresh, ", ")
	}
}

func compareMeasures(before, after *group) (changes []MeasureChange, trouble string) {
	was, oldErr := before.samples()
	is, newErr := after.samples()
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, fmt.Sprintf("not measured: %v", err)
	}
	for _, m := range measures() {
		old, current := was[m.kind], is[m.kind]
		if len(old) == 0 || len(current) == 0 {
			continue
		}
		change := MeasureChange{Name: string(m.kind), Unit: m.unit, Old: median(old), New: median(current), Trend: "same", label: m.label}
		if m.exceeds(current, old) {
			change.Trend = "worse"
		} else if m.exceeds(old, current) {
			change.Trend = "better"
		}
		changes = append(changes, change)
	}
	return changes, ""
}

// exceeds says whether high is above low by more than noise. Repeats whose ranges overlap never are.
func (m measure) exceeds(high, low []float64) bool {
	return slices.Min(high) > slices.Max(low) && median(high) >= noiseRatio*median(low) && median(high)-median(low) >= m.floor
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
