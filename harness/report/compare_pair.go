package report

import (
	"cmp"
	"slices"

	"github.com/stoat-harness/stoat/harness/budget"
)

// group is one scenario on one broker series in one run. The zero group is a side that lacks it.
type group struct {
	dir, name, broker string
	series            string
	runs              []*Scenario
	leftOut           *Scenario // its entry in NotApplicable
}

func (g *group) ran() bool { return len(g.runs) > 0 }

func groupsOf(dir string, s *Summary) (groups []*group) {
	known := map[[2]string]*group{}
	of := func(scenario *Scenario) *group {
		key := [2]string{scenario.Name, scenario.brokerSeries()}
		if known[key] == nil {
			known[key] = &group{dir: dir, name: scenario.Name, broker: scenario.Broker, series: key[1]}
			groups = append(groups, known[key])
		}
		return known[key]
	}
	for _, scenario := range s.Scenarios {
		g := of(scenario)
		g.runs = append(g.runs, scenario)
	}
	for _, scenario := range s.NotApplicable {
		of(scenario).leftOut = scenario
	}
	return groups
}

// pairUp matches the groups of each name. It leaves out what ran on neither side.
func pairUp(before, after []*group) (pairs [][2]*group) {
	var names []string
	sides := map[string][2][]*group{}
	for side, groups := range [][]*group{before, after} {
		for _, g := range groups {
			both, known := sides[g.name]
			if !known {
				names = append(names, g.name)
			}
			both[side] = append(both[side], g)
			sides[g.name] = both
		}
	}
	for _, name := range names {
		pairs = append(pairs, pairSeries(sides[name][0], sides[name][1])...)
	}
	return slices.DeleteFunc(pairs, func(pair [2]*group) bool { return !pair[0].ran() && !pair[1].ran() })
}

// pairSeries matches equal series first. What is left is a change of version, matched in the
// order of the runs. So a series that was dropped is missing, even if another never applied.
func pairSeries(before, after []*group) (pairs [][2]*group) {
	var unmatched []*group
	for _, old := range before {
		if i := slices.IndexFunc(after, func(g *group) bool { return g.series == old.series }); i >= 0 {
			pairs = append(pairs, [2]*group{old, after[i]})
			after = slices.Delete(after, i, i+1)
		} else if old.ran() {
			unmatched = append(unmatched, old)
		}
	}
	for _, old := range unmatched {
		successor := &group{}
		if len(after) > 0 {
			// Those that ran stand first. One that does not apply answers for all the rest.
			if successor = after[0]; successor.ran() {
				after = after[1:]
			}
		}
		pairs = append(pairs, [2]*group{old, successor})
	}
	for _, added := range after {
		pairs = append(pairs, [2]*group{{}, added})
	}
	return pairs
}

// worst is a repeat that broke a promise, or else one that did not pass, or nil.
func (g *group) worst() (failed *Scenario) {
	for _, scenario := range g.runs {
		if scenario.Broken() {
			return scenario
		}
		if !scenario.Passed {
			failed = cmp.Or(failed, scenario)
		}
	}
	return failed
}

func (g *group) violations() (names []string, err error) {
	for _, scenario := range g.runs {
		if !scenario.Broken() {
			continue
		}
		r, err := readRecording(g.dir, scenario)
		if err != nil {
			return nil, err
		}
		for _, name := range r.violations() {
			names = append(names, string(name))
		}
	}
	return distinct(names), nil
}

// samples holds each measure's value in each repeat.
func (g *group) samples() (map[budget.Kind][]float64, error) {
	samples := map[budget.Kind][]float64{}
	for _, scenario := range g.runs {
		r, err := readRecording(g.dir, scenario)
		if err != nil {
			return nil, err
		}
		for _, m := range measures() {
			if value, known := m.of(r); known {
				samples[m.kind] = append(samples[m.kind], value)
			}
		}
	}
	return samples, nil
}
