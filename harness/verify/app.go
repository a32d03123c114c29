package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

// KillApp is the fault that only applications meet.
const KillApp = "kill-app"

// appsRow is the row for what belongs to no queue: tokens, habits and doubts.
const appsRow = "applications"

// programs are the Applications of a plan. They are started anew for each trial.
type programs struct {
	plan   app.Plan
	latest *harness.Applications
	// all adds up the trials that have been reported, and listed is the findings made of that.
	all    harness.ApplicationOutcome
	listed []report.Finding
}

// NewApplications checks a plan. It returns nil for one that is empty.
func NewApplications(ctx context.Context, plan app.Plan) (Applications, error) {
	if err := plan.Validate(ctx); err != nil || !plan.Given() {
		return nil, err
	}
	return &programs{plan: plan}, nil
}

func (p *programs) Faults() []string {
	if p.plan.Starts() {
		return []string{KillApp}
	}
	return nil
}

func (p *programs) Join(t *Trial) Party {
	p.latest = t.Run.Applications(p.plan, harness.Installed(t.System), harness.Following(p.latest))
	return &party{programs: p, fault: t.Fault, apps: p.latest}
}

type party struct {
	programs *programs
	fault    string
	apps     *harness.Applications
}

func (p *party) Faults() []fault.Fault {
	switch {
	case p.fault == CutLink:
		return []fault.Fault{p.apps.CutLinks()}
	case p.fault == KillApp:
		return []fault.Fault{p.apps.Kill()}
	case p.fault == Upgrade && p.programs.plan.Starts():
		return []fault.Fault{p.apps.Restart()}
	}
	return nil
}

func (p *party) Aim(ctx context.Context, victim *cluster.Node) error { return p.apps.Aim(ctx, victim) }

func (p *party) Report(result *check.Result, table *report.Verification) {
	p.programs.report(p.fault, p.apps.Outcome(), result, table)
}

func (p *programs) report(fault string, outcome harness.ApplicationOutcome, result *check.Result, table *report.Verification) {
	table.Cells = append(table.Cells, appsCell(fault, outcome))
	if outcome.Tokens == 0 {
		table.Caveats = append(table.Caveats, "The applications are judged on the wire only: without tokens from --drive, a request that was accepted and never published does not show.")
	}
	for _, q := range outcome.Queues {
		if debt := result.Queues[q.ID]; debt.Owed > 0 {
			table.Cells = append(table.Cells, queueCell(fault, q, debt, outcome))
		}
	}
	for _, habit := range outcome.Habits {
		lost := slices.ContainsFunc(habit.Queues, func(id string) bool { return result.Queues[id].Lost > 0 })
		// A TTL may excuse what a habit seems to have cost, and a delivery limit ends a loop with a loss.
		habit.Broke = habit.Broke && (lost || len(outcome.Breaches) > 0) || habit.Habit == recorder.RequeueLoop && lost
		p.all.Add(habit)
	}
	table.Findings = slices.DeleteFunc(table.Findings, func(f report.Finding) bool { return slices.Contains(p.listed, f) })
	p.listed = nil
	for _, habit := range p.all.Habits {
		p.listed = append(p.listed, report.Finding{Severity: severity(habit.Broke), Subject: habit.App, Text: habit.Text(), Advice: habit.Habit.Advice()})
	}
	table.Findings = slices.Concat(p.listed, table.Findings)
	for _, refusal := range outcome.Refusals {
		text := fmt.Sprintf("%s is refused: %s", refusal.Subject, refusal.Answer)
		if refusal.OnceAccepted {
			text = fmt.Sprintf("%s worked before the %s, and now fails: %s", refusal.Subject, fault, refusal.Answer)
		}
		table.Findings = append(table.Findings, report.Finding{Severity: severity(refusal.OnceAccepted), Subject: refusal.App, Text: text})
	}
	table.Notes = append(table.Notes, outcome.Notes...)
}

func severity(broke bool) string {
	if broke {
		return "error"
	}
	return "warning"
}

func appsCell(fault string, outcome harness.ApplicationOutcome) report.VerifyCell {
	cell := report.VerifyCell{Queue: appsRow, Fault: fault, Verdict: check.Violated, Advice: strings.Join(outcome.Breaches, "; ")}
	tokens := humanize.Comma(int64(outcome.Tokens))
	switch {
	case outcome.LostTokens > 0:
		cell.Detail = fmt.Sprintf("lost %s of %s tokens", humanize.Comma(int64(outcome.LostTokens)), tokens)
	case len(outcome.Breaches) > 0:
		cell.Detail = "see findings"
	case len(outcome.Doubts) > 0:
		cell.Verdict, cell.Detail, cell.Advice = check.Inconclusive, "no proof", strings.Join(outcome.Doubts, "; ")
	case len(outcome.Queues) == 0:
		cell.Verdict, cell.Detail = check.Inconclusive, "not judged"
	case outcome.Tokens == 0:
		cell.Verdict, cell.Detail = check.Held, "wire only"
	default:
		cell.Verdict, cell.Detail = check.Held, tokens+" tokens"
	}
	return cell
}

func queueCell(fault string, q recorder.Queue, debt check.Debt, outcome harness.ApplicationOutcome) report.VerifyCell {
	cell, owed := report.VerifyCell{Queue: "app: " + q.ID, Fault: fault}, humanize.Comma(int64(debt.Owed))
	switch {
	case debt.Lost > 0:
		cell.Verdict, cell.Detail, cell.Advice = check.Violated, fmt.Sprintf("lost %s of %s", humanize.Comma(int64(debt.Lost)), owed), adviceOnAppLoss(fault, q, outcome.Habits)
	case len(outcome.Doubts) > 0:
		cell.Detail = "no proof"
	default:
		cell.Verdict, cell.Detail = check.Held, "kept "+owed
	}
	return cell
}

func adviceOnAppLoss(fault string, q recorder.Queue, habits []harness.Habit) string {
	var advice []string
	for _, habit := range habits {
		// What was never confirmed was not owed.
		if habit.Cost > 0 && habit.Habit != recorder.NeverRetried && slices.Contains(habit.Queues, q.ID) && !slices.Contains(advice, habit.Habit.Advice()) {
			advice = append(advice, habit.Habit.Advice())
		}
	}
	switch {
	case fault != CutLink && fault != KillApp && q.Settings.Type == topology.Classic:
		advice = append(advice, "Declare it as a durable quorum queue, which is replicated and confirms only what is on disk.")
	case len(advice) == 0:
		return "No habit of an application explains it: checks.txt, beside the history, tells each message's story."
	}
	return strings.Join(advice, " ")
}
