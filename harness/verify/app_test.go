package verify

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

func outcomeWith(change func(*harness.ApplicationOutcome)) harness.ApplicationOutcome {
	outcome := harness.ApplicationOutcome{Queues: []recorder.Queue{{ID: "orders"}}}
	change(&outcome)
	return outcome
}

func TestOnlyApplicationsThatWereJudgedWithoutDoubtHold(t *testing.T) {
	for _, c := range []struct {
		change  func(*harness.ApplicationOutcome)
		verdict check.Verdict
		detail  string
	}{
		{func(*harness.ApplicationOutcome) {}, check.Held, "wire only"},
		{func(o *harness.ApplicationOutcome) { o.Tokens = 1200 }, check.Held, "1,200 tokens"},
		{func(o *harness.ApplicationOutcome) { o.Queues = nil }, check.Inconclusive, "not judged"},
		{func(o *harness.ApplicationOutcome) { o.Tokens, o.Doubts = 9, []string{"auto-ack"} }, check.Inconclusive, "no proof"},
		{func(o *harness.ApplicationOutcome) { o.Tokens, o.LostTokens, o.Doubts = 9, 2, []string{"any"} }, check.Violated, "lost 2 of 9 tokens"},
		{func(o *harness.ApplicationOutcome) { o.Breaches = []string{"no reconnect"} }, check.Violated, "see findings"},
	} {
		table := &report.Verification{}
		new(programs).report(Kill, outcomeWith(c.change), &check.Result{Queues: map[string]check.Debt{"orders": {Owed: 9}}}, table)
		NewWithT(t).Expect(table.Cells[0].Detail).To(Equal(c.detail))
		NewWithT(t).Expect(table.Verdict()).To(Equal(c.verdict), c.detail)
	}
}

func TestApplicationsWithoutTokensGetACaveat(t *testing.T) {
	for tokens, caveats := range map[int]OmegaMatcher{0: ConsistOf(ContainSubstring("on the wire only")), 9: BeEmpty()} {
		table := &report.Verification{}
		new(programs).report(Kill, outcomeWith(func(o *harness.ApplicationOutcome) { o.Tokens = tokens }), &check.Result{}, table)
		NewWithT(t).Expect(table.Caveats).To(caveats)
	}
}

func TestAHabitIsListedOnceWithItsCostOverAllFaults(t *testing.T) {
	g, all, table := NewWithT(t), &programs{}, &report.Verification{}
	for fault, lost := range map[string]int{CutLink: 2, Kill: 0} {
		all.report(fault, outcomeWith(func(o *harness.ApplicationOutcome) {
			o.Add(harness.Habit{App: "api", Habit: recorder.NoConfirms, Count: 50, Cost: lost, Queues: []string{"orders"}, Broke: lost > 0})
		}), &check.Result{Verdict: check.Violated, Queues: map[string]check.Debt{"orders": {Owed: 50, Lost: lost}}}, table)
	}
	g.Expect(table.Findings).To(ConsistOf(report.Finding{
		Severity: "error", Subject: "api", Text: "no confirms (orders): 100 published without confirms; 2 never arrived", Advice: recorder.NoConfirms.Advice(),
	}))
	g.Expect(table.Cells).To(ContainElement(report.VerifyCell{
		Queue: "app: orders", Fault: CutLink, Verdict: check.Violated, Detail: "lost 2 of 50", Advice: recorder.NoConfirms.Advice(),
	}))
}
