package verify

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

func legacyOptions() Options {
	return Options{Definitions: "../../testdata/systems/legacy.definitions.json", Nodes: 3, Progress: io.Discard}
}

func prepared(t *testing.T, options Options) *verification {
	v := &verification{Options: options}
	NewWithT(t).Expect(v.prepare()).To(Succeed())
	return v
}

func TestWhichFaultsRun(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"cut-link kill restart wipe partition power-cut": func(*Options) {},
		"cut-link kill restart wipe power-cut":           func(o *Options) { o.Nodes = 1 },
		"kill power-cut":                                 func(o *Options) { o.Faults = []string{"Power-Cut", " kill", "kill"} },
		"upgrade":                                        func(o *Options) { o.UpgradeTo = "4.2" },
		"wipe upgrade":                                   func(o *Options) { o.UpgradeTo, o.Faults = "4.2", []string{"wipe"} },
	} {
		options := legacyOptions()
		change(&options)
		NewWithT(t).Expect(strings.Join(prepared(t, options).faults, " ")).To(Equal(want))
	}
}

func TestBadOptionsLeaveNoEarlierPass(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"nothing to verify":        func(o *Options) { o.Definitions = "" },
		"no such file":             func(o *Options) { o.Conf = "missing.conf" },
		"1 to 3":                   func(o *Options) { o.Nodes = 5 },
		`did you mean "partition"`: func(o *Options) { o.Faults = []string{"partiton"} },
		"cannot be partitioned":    func(o *Options) { o.Nodes, o.Faults = 1, []string{Partition} },
		"needs --upgrade-to":       func(o *Options) { o.Faults = []string{Upgrade} },
		"not newer than 4.2":       func(o *Options) { o.Image, o.UpgradeTo = "4.2", "4.1" },
		"out of range":             func(o *Options) { o.UpgradeTo = "4.99999999999999999999" },
		"no queue to try":          func(o *Options) { o.Skip = []string{"jobs", "reports", "payments", "scratch"} },
	} {
		g, options := NewWithT(t), legacyOptions()
		options.Out = t.TempDir()
		g.Expect(os.WriteFile(filepath.Join(options.Out, report.VerifyFile), []byte(`{"cells":[]}`), 0o600)).To(Succeed())
		change(&options)
		_, err := Run(t.Context(), options)
		g.Expect(err).To(And(MatchError(harness.ErrUsage), MatchError(ContainSubstring(want))))
		g.Expect(report.Load(options.Out)).To(HaveField("Verdict", check.Inconclusive))
		g.Expect(filepath.Join(options.Out, report.VerifyFile)).NotTo(BeAnExistingFile())
	}
}

func TestATrialThatDidNotFinishHoldsNothing(t *testing.T) {
	g := NewWithT(t)
	table := prepared(t, legacyOptions()).tabulate(&report.Summary{Scenarios: []*report.Scenario{{Name: group + " " + PowerCut, Reason: "no loop device\nat a line"}}})
	g.Expect(table.Cells).To(And(HaveLen(4), HaveEach(And(HaveField("Verdict", check.Inconclusive), HaveField("Fault", PowerCut), HaveField("Advice", "no loop device")))))
}

func TestASkippedQueueIsACaveatThatIsToldOnce(t *testing.T) {
	g, options, printed := NewWithT(t), legacyOptions(), &strings.Builder{}
	g.Expect(prepared(t, options).tabulate(&report.Summary{}).Caveats).To(BeEmpty())
	options.Skip, options.Progress = []string{"jobs", "payments"}, printed
	v := prepared(t, options)
	table := v.tabulate(&report.Summary{})
	g.Expect(table.Caveats).To(ConsistOf("Left out by --skip: jobs, payments."))
	v.show(table)
	g.Expect(strings.Count(printed.String(), "--skip: jobs, payments")).To(Equal(1))
}

func TestNoColumnLooksBetterThanItsHistory(t *testing.T) {
	verdicts := []check.Verdict{check.Held, check.Inconclusive, check.Violated}
	for _, history := range verdicts {
		scenario := &report.Scenario{Name: group + " " + Kill, Expected: check.Held, Verdict: history, Passed: history == check.Held, Reason: "why\nat length"}
		for _, shown := range verdicts {
			column := []report.VerifyCell{{Verdict: shown}}
			added, want := remainder(scenario, column), report.Worst(history, shown)
			NewWithT(t).Expect((&report.Verification{Cells: append(column, added...)}).Verdict()).To(Equal(want))
			if want == shown {
				NewWithT(t).Expect(added).To(BeEmpty(), "only what no cell shows gets one")
			}
		}
	}
	table := prepared(t, legacyOptions()).tabulate(&report.Summary{Scenarios: []*report.Scenario{{Name: group + " " + KillApp, Reason: "api never connected"}}})
	NewWithT(t).Expect(table.Cells).To(ConsistOf(report.VerifyCell{Queue: trialRow, Fault: KillApp, Detail: "no proof", Advice: "api never connected"}))
}

func TestEachCellSaysWhatToChange(t *testing.T) {
	lost, kept := check.Debt{Owed: 100, Lost: 7}, check.Debt{Owed: 100}
	for _, c := range []struct {
		queue, fault string
		saw          probe.Observed
		debt         check.Debt
		verdict      check.Verdict
		advice       string
	}{
		{"payments", Kill, probe.Observed{Replicas: 3}, kept, check.Held, ""},
		{"payments", Kill, probe.Observed{Replicas: 3}, check.Debt{}, check.Inconclusive, "owed no message"},
		{"payments", Kill, probe.Observed{Doubt: "mirror-1 leads it"}, kept, check.Inconclusive, "mirror-1 leads it"},
		{"payments", Kill, probe.Observed{Replicas: 3}, lost, check.Violated, "the broker may be to blame"},
		{"payments", Kill, probe.Observed{Replicas: 3, Unbound: true}, lost, check.Violated, "on the exchange"},
		{"jobs", Partition, probe.Observed{Replicas: 3}, lost, check.Violated, "set cluster_partition_handling = pause_minority"},
		{"jobs", PowerCut, probe.Observed{Replicas: 3}, lost, check.Violated, "before it syncs to disk"},
		{"reports", Restart, probe.Observed{Replicas: 2, Behind: 1}, kept, check.Violated, `"ha-sync-mode": "automatic"`},
		{"scratch", Restart, probe.Observed{Replicas: 1, Gone: true}, lost, check.Violated, `"durable": true`},
	} {
		v := prepared(t, legacyOptions())
		for _, q := range v.plan.Queues {
			if q.Observed = c.saw; q.Label == c.queue {
				cell := (&trial{Fault: c.fault, System: v.system, verification: v}).cell(q, c.debt)
				NewWithT(t).Expect(cell).To(And(HaveField("Verdict", c.verdict), HaveField("Advice", ContainSubstring(c.advice))), "%+v", c)
			}
		}
	}
}
