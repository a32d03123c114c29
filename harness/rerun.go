package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/report"
)

// rerunVariable carries the image to a test that runs a scenario again, since `go test` has no --image.
const rerunVariable = "STOAT_RERUN"

// rerun is the command that runs a scenario again on the same image, without overwriting the evidence of its failure.
func (o Options) rerun(scenario *report.Scenario) string {
	if o.Rerun != nil {
		return o.Rerun(scenario)
	}
	words := slices.Clone(o.Command)
	if len(words) == 0 && o.test != "" {
		return shellescape.QuoteCommand(rerunTest(o.test, scenario.Name, exactImage(scenario)))
	}
	if len(words) == 0 {
		words = append(program(), "run")
	}
	for _, limit := range o.Budgets {
		if slices.ContainsFunc(scenario.Budgets, func(outcome budget.Outcome) bool { return outcome.Kind == limit.Kind }) {
			words = append(words, limit.Flag())
		}
	}
	words = append(words, rerunFlags(scenario)...)
	if strings.HasPrefix(scenario.Name, "-") {
		words = append(words, "--")
	}
	return shellescape.QuoteCommand(append(words, scenario.Name))
}

func exactImage(scenario *report.Scenario) string { return cmp.Or(scenario.Digest, scenario.Image) }

func rerunFlags(scenario *report.Scenario) (flags []string) {
	if image := exactImage(scenario); image != "" {
		flags = []string{"--image", image}
	}
	return append(flags, "--out", "results/rerun")
}

// rerun is the same for a scenario of a series.
func (t Trial) rerun(scenario *report.Scenario, folder string) string {
	return shellescape.QuoteCommand(slices.Concat(program(), t.Rerun(folder), rerunFlags(scenario)))
}

// program is how to start this program again. `go run` builds it in a folder that does not last.
func program() []string {
	if build, ok := debug.ReadBuildInfo(); ok && strings.Contains(os.Args[0], "/go-build") {
		return []string{"go", "run", build.Path}
	}
	return []string{os.Args[0]}
}

func rerunTest(test, scenario, image string) []string {
	words := []string{"env", rerunVariable + "=" + image, "go", "test", "-count=1"}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "-tags" {
				words = append(words, "-tags="+setting.Value)
			}
		}
		words = append(words, strings.TrimSuffix(build.Path, ".test"))
	}
	return append(words, "-run=^"+regexp.QuoteMeta(test)+"$", "-ginkgo.focus="+scenario)
}

// again narrows a test's options to what rerunTest asked for.
func (o *Options) again(image string) {
	o.Images, o.Repeat, o.Procs, o.Shard, o.Out = nil, 1, 1, "", filepath.Join(o.Out, "rerun")
	if image != "" {
		o.Images, o.Up = []string{image}, false
	}
}
