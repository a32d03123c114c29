package harness

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

// resultEntry names the report entry in which a scenario's result travels between Ginkgo's processes.
const resultEntry = "stoat"

// Test runs the scenarios under `go test` or `ginkgo`, and fails unless the run holds. With
// `ginkgo -p` each process has its own clusters, and the first writes the results of all.
// Ginkgo's --label-filter replaces the options' labels, and each --focus is a name.
func Test(t *testing.T, options Options) {
	t.Helper()
	flags, _ := ginkgo.GinkgoConfiguration()
	if flags.LabelFilter != "" {
		options.Labels = flags.LabelFilter
	}
	if len(flags.FocusStrings) > 0 {
		options.Names = flags.FocusStrings
	}
	options.test = t.Name()
	if image, asked := os.LookupEnv(rerunVariable); asked {
		options.again(image)
	}
	if options.Progress == nil && flags.ParallelTotal == 1 {
		options.Progress = os.Stdout
	}
	if orders := os.Getenv(partVariable); orders != "" {
		runAsPart(t.Context(), orders)
	}
	s := newSuite(options)
	s.parallel = flags
	work := func() error {
		if flags.ParallelTotal > 1 && (len(options.Images) > 1 || options.Repeat > 1 || options.Procs > 1 || options.Up) {
			return errors.New("under `ginkgo -p` there is one image, one repeat, and no cluster that is up")
		}
		return s.run(t.Context())
	}
	if flags.ParallelProcess > 1 {
		if err := work(); err != nil {
			t.Fatal(err)
		}
		return
	}
	if err := s.account(work); err != nil || s.summary.Verdict != check.Held {
		t.Fatalf("the run is %s, as %s tells: %v", s.summary.Verdict, options.Out, err)
	}
}

func (s *suite) joinGinkgosProcesses(config *types.SuiteConfig) {
	config.ParallelProcess, config.ParallelTotal, config.ParallelHost = s.parallel.ParallelProcess, s.parallel.ParallelTotal, s.parallel.ParallelHost
	// Redirected output would pass to the clients and the watchdog, and Ginkgo would wait for them to close it.
	config.OutputInterceptorMode = "none"
	ginkgo.ReportAfterSuite("gathering the processes' results", s.hearOtherProcesses)
}

// travelling is a result on its way to the first process.
type travelling struct {
	Scenario      *report.Scenario
	NotApplicable bool
}

func (s *suite) tellFirstProcess(scenario *report.Scenario) {
	encoded, _ := json.Marshal(travelling{scenario, slices.Contains(s.summary.NotApplicable, scenario)}) // a summary's fields always encode
	ginkgo.AddReportEntry(resultEntry, string(encoded), ginkgo.ReportEntryVisibilityNever)
}

func (s *suite) hearOtherProcesses(all ginkgo.Report) {
	for _, spec := range all.SpecReports {
		for _, entry := range spec.ReportEntries {
			var result travelling
			index := s.indexOf(spec.FullText())
			if entry.Name != resultEntry || index < 0 || json.Unmarshal([]byte(entry.StringRepresentation()), &result) != nil {
				continue
			}
			if s.summary.Scenarios[index] = result.Scenario; result.NotApplicable {
				s.setAside(result.Scenario)
			}
		}
	}
}
