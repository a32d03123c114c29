package verify

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

// trialRow is the row for what belongs to neither a queue nor the applications.
const trialRow = "(the rest)"

// tabulate judges each trial's history again, queue by queue. A trial that did not finish fills its column with doubt.
func (v *verification) tabulate(summary *report.Summary) *report.Verification {
	table := &report.Verification{Subject: cmp.Or(v.Definitions, "applications"), Cells: []report.VerifyCell{}, Notes: v.notes(summary)}
	for _, scenario := range summary.Scenarios {
		name, first := faultOf(scenario), len(table.Cells)
		t, result := v.trials[name], (*check.Result)(nil)
		if t != nil {
			result, _ = check.File(filepath.Join(v.Out, scenario.History)) // the scenario's reason says why not
			table.Findings = append(table.Findings, t.refused...)
		}
		switch {
		case !hasProbes(name):
		case result == nil || !t.finished:
			for _, q := range v.plan.Queues {
				table.Cells = append(table.Cells, report.VerifyCell{Queue: q.Label, Fault: name, Detail: "not judged", Advice: reasonOf(scenario)})
			}
		case t.probes != nil:
			for _, q := range t.probes.Queues {
				table.Cells = append(table.Cells, t.cell(q, result.Queues[q.ID]))
			}
			table.Findings = append(table.Findings, t.findings()...)
		}
		if result != nil && t.party != nil {
			t.party.Report(result, table)
		}
		table.Cells = append(table.Cells, remainder(scenario, table.Cells[first:])...)
	}
	for _, f := range v.system.Findings {
		table.Findings = append(table.Findings, report.Finding{Severity: "lint", Subject: f.Where, Text: f.Message, Advice: f.Fix})
	}
	if len(v.Skip) > 0 {
		table.Caveats = append(table.Caveats, "Left out by --skip: "+strings.Join(v.Skip, ", ")+".")
	}
	table.Findings, table.Notes, table.Caveats = distinct(table.Findings), distinct(table.Notes), distinct(table.Caveats)
	return table
}

// show prints the table, and last its caveats, which so stand beside the verdict.
func (v *verification) show(table *report.Verification) {
	table.Print(v.Progress)
	for _, caveat := range table.Caveats {
		fmt.Fprintf(v.Progress, "\n%s\n", caveat)
	}
}

// remainder is a cell for what is wrong with a trial and shows in no other, so that no column looks better than its history.
func remainder(scenario *report.Scenario, column []report.VerifyCell) []report.VerifyCell {
	cell := report.VerifyCell{Queue: trialRow, Fault: faultOf(scenario), Detail: "no proof", Advice: reasonOf(scenario)}
	switch shown := (&report.Verification{Cells: column}).Verdict(); {
	case scenario.Broken() && shown != check.Violated:
		cell.Verdict, cell.Detail = check.Violated, "violated"
	case scenario.Passed || len(column) > 0 && shown != check.Held:
		return nil
	}
	return []report.VerifyCell{cell}
}

func reasonOf(scenario *report.Scenario) string {
	reason, _, _ := strings.Cut(cmp.Or(scenario.Reason, "it did not run"), "\n")
	return reason
}

func hasProbes(fault string) bool { return fault == Upgrade || slices.Contains(Faults(), fault) }

func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(all, func(one T) bool {
		repeated := seen[one]
		seen[one] = true
		return repeated
	})
}

func (t *trial) cell(q *probe.Queue, debt check.Debt) report.VerifyCell {
	cell := report.VerifyCell{Queue: q.Label, Fault: t.Fault, Verdict: check.Violated}
	owed := humanize.Comma(int64(debt.Owed))
	switch {
	case debt.Lost > 0:
		cell.Detail, cell.Advice = fmt.Sprintf("lost %s of %s", humanize.Comma(int64(debt.Lost)), owed), t.adviceOnLoss(q)
	case q.Behind > 0:
		cell.Detail, cell.Advice = fmt.Sprintf("%d of %d replicas", q.Replicas-q.Behind, q.Replicas), t.adviceOnReplicas(q)
	case q.Doubt != "" || debt.Owed == 0:
		cell.Verdict, cell.Detail = check.Inconclusive, "not exercised"
		cell.Advice = cmp.Or(q.Doubt, "it was owed no message") + "; --skip leaves a queue out"
	default:
		cell.Verdict, cell.Detail = check.Held, "kept "+owed
	}
	return cell
}

// notes say how the test differs from the team's own broker.
func (v *verification) notes(summary *report.Summary) []string {
	notes := slices.Clone(v.system.Notes)
	if exported := v.system.Definitions.Version; exported != "" && len(summary.Scenarios) > 0 && !slices.Contains([]string{"", exported}, summary.Scenarios[0].Broker) {
		notes = append(notes, fmt.Sprintf("the export is from RabbitMQ %s, and is tried on %s; --image picks another", exported, summary.Scenarios[0].Broker))
	}
	if v.Conf == "" {
		notes = append(notes, "without --conf the brokers have RabbitMQ's default settings")
	}
	if len(v.plan.Queues) > 0 && !slices.ContainsFunc(v.faults, hasProbes) {
		notes = append(notes, "only the applications meet these faults, so no probe tried the queues of the definitions")
	}
	if lifted := labels(v.plan.Queues, func(q *probe.Queue) bool { return q.Lifted }); lifted != "" {
		notes = append(notes, "so that they hide no loss, the probes' copies lack the TTLs and length limits that lead to no other queue: "+lifted)
	}
	if bypassed := labels(v.plan.Queues, func(q *probe.Queue) bool { return q.Bypassed }); bypassed != "" {
		notes = append(notes, "reached through the default exchange, since no client can publish along their bindings or stoat cannot follow them: "+bypassed)
	}
	return notes
}

func labels(queues []*probe.Queue, chosen func(*probe.Queue) bool) string {
	var names []string
	for _, q := range queues {
		if chosen(q) {
			names = append(names, q.Label)
		}
	}
	return strings.Join(names, ", ")
}
