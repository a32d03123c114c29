package harness

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/lineup"
	"github.com/stoat-harness/stoat/harness/report"
)

const suiteName = "stoat"

// List gives the scenarios that the options choose, in the order in which they would run.
func List(options Options) ([]lineup.Scenario, error) {
	chosen, _, _, err := choose(options)
	return chosen, err
}

// choose also says which shard they are, and of what.
func choose(options Options) (chosen []lineup.Scenario, shard, shardOf string, err error) {
	if chosen, err = registered(); err == nil {
		chosen, err = lineup.Select(chosen, options.Labels, options.Names)
	}
	if err == nil && options.Shard != "" {
		whole := fmt.Appendf(nil, "%q %q", slices.Sorted(slices.Values(lineup.Names(chosen))), slices.Sorted(slices.Values(options.Images)))
		shardOf = fmt.Sprintf("%.8x", sha256.Sum256(whole))
		chosen, shard, err = lineup.Shard(chosen, options.Shard)
	}
	return chosen, shard, shardOf, err
}

// registered lists every scenario that the program has imported.
func registered() (all []lineup.Scenario, err error) {
	preview := ginkgo.PreviewSpecs(suiteName, ginkgoConfig(nil))
	if preview.SuiteHasProgrammaticFocus {
		return nil, errors.New("an FIt or an FDescribe would leave out every other scenario: remove the F, and name the scenario on the command line")
	}
	named := map[string]bool{}
	for _, spec := range preview.SpecReports {
		if spec.LeafNodeType != types.NodeTypeIt {
			continue
		}
		name := spec.FullText()
		if named[name] {
			return nil, fmt.Errorf("two scenarios are named %q", name)
		}
		named[name] = true
		all = append(all, lineup.Scenario{Name: name, Labels: spec.Labels(), Group: append(spec.ContainerHierarchyTexts, name)[0]})
	}
	return all, nil
}

// ginkgoConfig runs just these scenarios, or all if there are none.
func ginkgoConfig(chosen []lineup.Scenario) types.SuiteConfig {
	config := types.NewDefaultSuiteConfig()
	config.RandomSeed = 1           // the same order every time
	config.Timeout = 24 * time.Hour // each wait has a limit of its own
	for _, scenario := range chosen {
		config.FocusStrings = append(config.FocusStrings, "^"+regexp.QuoteMeta(suiteName+" "+scenario.Name)+"$")
	}
	return config
}

// planned is the scenarios as a summary has them until they run, so that any that never does keeps the run from passing.
func (o Options) planned(chosen []lineup.Scenario, repeat int) []*report.Scenario {
	scenarios := []*report.Scenario{}
	for _, p := range chosen {
		scenario := &report.Scenario{
			Name: p.Name, Labels: p.Labels, Expected: check.Held, Reason: "it did not run", Repeat: repeat,
			Clients: []string{}, Faults: []report.Fault{},
		}
		if len(o.Images) == 1 {
			scenario.Image = o.Images[0]
		}
		if slices.ContainsFunc(p.Labels, func(label string) bool { return strings.EqualFold(label, "control") }) {
			scenario.Expected = check.Violated
		}
		scenarios = append(scenarios, scenario)
	}
	return scenarios
}
