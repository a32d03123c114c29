package soak

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
)

func deckOf(t *testing.T, wishes plan.Wishes) *plan.Deck {
	deck, err := plan.NewDeck(wishes)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return deck
}

// judged is the outcome of a run that violated a check with these stories, or else has the verdict.
func judged(p plan.Plan, verdict check.Verdict, name check.Name, stories ...check.Story) Outcome {
	result := &check.Result{Faults: make([]check.FaultReport, len(p.Faults))}
	if verdict == check.Violated {
		result.Checks = map[check.Name]*check.Outcome{name: {Verdict: verdict, Count: len(stories), Stories: stories}}
	}
	return outcomeOf(p, &report.Scenario{Verdict: verdict, Passed: verdict == check.Held, Reason: "why"}, result)
}

// playing gives these verdicts in turn, and then Ctrl-C.
func playing(verdicts ...check.Verdict) runner {
	return func(p plan.Plan, _ string) (Outcome, bool) {
		if len(verdicts) == 0 {
			return Outcome{}, false
		}
		verdict := verdicts[0]
		verdicts = verdicts[1:]
		return judged(p, verdict, check.NoLoss, check.Story{What: "gone"}), true
	}
}

func TestASoakGoesOnPastAlarmsAndCountsWhatFinished(t *testing.T) {
	g, wishes := NewWithT(t), plan.Wishes{Broker: "4.2", Faults: 6}
	r, err := search(deckOf(t, wishes), Limits{}, playing(check.Violated, check.Inconclusive, check.Held))
	g.Expect([]int{r.Held, r.Violated, r.Inconclusive, len(r.Alarms)}, err).To(Equal([]int{1, 1, 1, 2}))

	deck := deckOf(t, wishes)
	first, _, third := deck.Next(), deck.Next(), deck.Next()
	conclusive := slices.Concat(first.Pairs(), third.Pairs())
	g.Expect(r.Tried).To(HaveEach(BeElementOf(conclusive)))
	g.Expect(conclusive).To(HaveEach(BeElementOf(r.Tried)))
	g.Expect(len(r.Tried) + len(r.Untried)).To(Equal(len(wishes.Pairs())))
}

func TestASoakEnds(t *testing.T) {
	g, wishes := NewWithT(t), plan.Wishes{Broker: "4.2"}
	g.Expect(search(deckOf(t, wishes), Limits{Plans: 1}, playing(check.Held, check.Held))).To(HaveField("Held", 1))
	g.Expect(search(deckOf(t, wishes), Limits{Duration: 1}, playing(check.Held, check.Held))).To(HaveField("Held", 1))
	g.Expect(search(deckOf(t, wishes), Limits{FirstViolation: true}, playing(check.Held, check.Violated, check.Held))).To(HaveField("Held", 1))
	_, err := search(deckOf(t, wishes), Limits{}, playing(make([]check.Verdict, 9)...))
	g.Expect(err).To(MatchError(ContainSubstring("5 plans in a row")))
	_, err = search(deckOf(t, wishes), Limits{}, playing())
	g.Expect(err).To(MatchError(errNoRun))
}

func TestAKnownFindingIsNamedButHidesNothing(t *testing.T) {
	g, p := NewWithT(t), plan.Plan{Queue: plan.Quorum}
	young, other := check.Story{What: "queue fresh-1 never delivered it"}, check.Story{What: "queue orders never delivered it"}
	known := judged(p, check.Violated, check.NoLoss, young)
	g.Expect(known.Verdict).To(Equal(check.Violated))
	g.Expect(known.Violations[0].Resembles).To(ConsistOf(ContainSubstring("after its declaration")))
	g.Expect(judged(p, check.Violated, check.NoLoss, young, other).Violations[0].Resembles).To(BeEmpty())
}

func TestAReversalIsKnownOnlyBesideARemovedReplica(t *testing.T) {
	g := NewWithT(t)
	reversal, err := check.File("../../testdata/histories/removed-replica-reverses.violated-order.jsonl.zst")
	g.Expect(err).NotTo(HaveOccurred())
	after := func(fault string) []string {
		return resembles(plan.Plan{Queue: plan.Quorum, Faults: []plan.Fault{{Name: fault}}}, check.Order, reversal.Checks[check.Order])
	}
	g.Expect(after("remove-replica")).To(ConsistOf(ContainSubstring("a removed replica")))
	g.Expect(after("transfer-leader")).To(BeEmpty())
}

func TestReplaysSayHowOften(t *testing.T) {
	lost := judged(plan.Plan{}, check.Violated, check.NoLoss, check.Story{What: "gone"})
	var text strings.Builder
	Replays{check.Order, []Outcome{lost, {Verdict: check.Held}, lost}}.Print(&text)
	NewWithT(t).Expect(text.String()).To(And(ContainSubstring("loss was violated in 2 of 3 runs"), ContainSubstring("order came back in 0 of 3 runs")))
}
