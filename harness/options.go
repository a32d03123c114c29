package harness

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/report"
)

// ErrUsage marks a run that could not begin because of what it was asked to do.
var ErrUsage = errors.New("bad usage")

// maxRepeat keeps a slip of the finger from planning a run that fills the memory.
const maxRepeat = 1000

// Options say which scenarios to run, how, and where the results go.
type Options struct {
	// Labels is a Ginkgo label filter, or "all".
	Labels string
	// Names keeps only the scenarios that have one of these as their name, or else in their name.
	Names []string
	// Shard keeps one part of those, such as "2/4".
	Shard string

	// Images replace the default ones. Each scenario runs on each that it applies to.
	Images []string
	// Repeat runs everything so many times, and Procs in so many processes at once. 0 is 1.
	Repeat, Procs int
	// Fresh boots a cluster for each scenario.
	Fresh bool
	// Keep leaves a failed scenario's cluster up.
	Keep bool
	// Up uses the cluster of `stoat up`, and its image.
	Up bool
	// Bare is for scenarios that start none of stoat's clients: no runtime is needed, and no image until one asks.
	Bare bool
	// Budgets bind every scenario that is no control.
	Budgets []budget.Limit

	// Out is the result folder.
	Out string
	// Progress gets what a person watches.
	Progress io.Writer `json:"-"`
	// Command begins the command that runs a scenario again. The default is this program and "run".
	Command []string
	// Rerun replaces that whole command. Conclude adds results of its own, before the reports are drawn.
	// Neither reaches the processes of a run in parts.
	Rerun    func(*report.Scenario) string `json:"-"`
	Conclude func(*report.Summary) error   `json:"-"`

	// test is the Go test that runs the suite, if one does.
	test string
}

func (o Options) validate() error {
	switch {
	case o.Repeat < 0 || o.Repeat > maxRepeat:
		return fmt.Errorf("--repeat is %d; it must be 1 to %d", o.Repeat, maxRepeat)
	case o.Procs < 0:
		return fmt.Errorf("--procs is %d; it must be 1 or more", o.Procs)
	case slices.ContainsFunc(o.Images, func(image string) bool { return strings.TrimSpace(image) == "" }):
		return errors.New("--image is empty")
	case len(slices.Compact(slices.Sorted(slices.Values(o.Images)))) < len(o.Images):
		return errors.New("--image names one image twice; --repeat runs it again")
	case o.Up && (len(o.Images) > 0 || o.Fresh || o.Procs > 1):
		return errors.New("--up uses the one cluster that is up, so it excludes --image, --fresh and --procs")
	}
	return nil
}
