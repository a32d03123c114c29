package soak

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
)

func tenFaults(t *testing.T) plan.Plan {
	p, err := plan.Load("../plan/testdata/format-1-unsafe.json")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return p
}

func names(p plan.Plan) (all []string) {
	for _, f := range p.Faults {
		all = append(all, f.Name)
	}
	return all
}

// losing loses messages if a plan has all the culprits, with a story about the first. Other plans violate another check.
func losing(culprits ...string) runner {
	return func(p plan.Plan, _ string) (Outcome, bool) {
		if slices.ContainsFunc(culprits, func(name string) bool { return !slices.Contains(names(p), name) }) {
			return judged(p, check.Violated, check.Order, check.Story{}), true
		}
		story := check.Story{Count: 50, Fault: "during fault " + faultID(slices.Index(names(p), culprits[0])) + " (…)"}
		return judged(p, check.Violated, check.NoLoss, story), true
	}
}

func TestShrinkFindsJustTheCulprits(t *testing.T) {
	g, p := NewWithT(t), tenFaults(t)
	all := names(p)
	for first := range all {
		shrunk, err := shrink(p, 0, losing(all[first]))
		g.Expect(names(shrunk.Plan), err).To(ConsistOf(all[first]))
		g.Expect(shrunk.Runs).To(BeNumerically("<=", 4), "the story names the culprit")
		for second := range first {
			shrunk, err := shrink(p, 0, losing(all[first], all[second]))
			g.Expect(names(shrunk.Plan), err).To(ConsistOf(all[first], all[second]))
			g.Expect(shrunk).To(And(HaveField("Minimal", true), HaveField("Plan.Violates", check.NoLoss)))
		}
	}
}

func TestShrinkTriesAsOftenAsTheWholePlanNeeded(t *testing.T) {
	runs, lose := 0, losing("stop")
	shrunk, err := shrink(tenFaults(t), 0, func(p plan.Plan, name string) (Outcome, bool) {
		if runs++; runs%2 == 1 {
			return judged(p, check.Held, ""), true
		}
		return lose(p, name)
	})
	NewWithT(t).Expect(names(shrunk.Plan), err).To(ConsistOf("stop"))
}

func TestShrinkClaimsNothingThatItDidNotSee(t *testing.T) {
	g, p := NewWithT(t), tenFaults(t)
	_, err := shrink(p, 0, playing(check.Held, check.Inconclusive, check.Held))
	g.Expect(err).To(MatchError(ContainSubstring("did not violate any check in 3 runs")))
	g.Expect(shrink(p, 0, playing(check.Violated))).To(And(HaveField("Minimal", false), HaveField("Plan.Faults", HaveLen(10))))
}

func TestAnInconclusiveRunShowsNoFaultToBeNeeded(t *testing.T) {
	g, p := NewWithT(t), tenFaults(t)
	broken := make([]check.Verdict, 100)
	g.Expect(shrink(p, 0, playing(append([]check.Verdict{check.Violated}, broken...)...))).To(
		And(HaveField("Minimal", false), HaveField("Unjudged", BeNumerically(">=", 10))))
	_, err := shrink(p, 0, playing(broken...))
	g.Expect(err).To(MatchError("all 3 runs of the plan were inconclusive; the last: why"))
}
