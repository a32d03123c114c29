package plan_test

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/plan"
)

func deal(t *testing.T, wishes plan.Wishes, count int) (plans []plan.Plan) {
	deck, err := plan.NewDeck(wishes)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for range count {
		plans = append(plans, deck.Next())
	}
	return plans
}

func TestASeedGivesTheSamePlansAndAnotherGivesOthers(t *testing.T) {
	g := NewWithT(t)
	plans := deal(t, plan.Wishes{Seed: 7, Broker: "4.2"}, 30)
	g.Expect(deal(t, plan.Wishes{Seed: 7, Broker: "4.2"}, 30)).To(Equal(plans))
	g.Expect(deal(t, plan.Wishes{Seed: 8, Broker: "4.2"}, 1)[0].Faults).NotTo(Equal(plans[0].Faults))
}

func TestEveryDrawnPlanOpensAndItsPairsAreCounted(t *testing.T) {
	g := NewWithT(t)
	for _, wishes := range []plan.Wishes{
		{Broker: "4.2", Privileged: true}, {Broker: "3.13"}, {Broker: "4.1.3", Faults: 10}, {Broker: "4.2", Unsafe: plan.LoneDisk}, {Broker: "3.13", Unsafe: plan.AutoAck},
	} {
		possible := map[plan.Pair]bool{}
		for _, pair := range wishes.Pairs() {
			possible[pair] = true
		}
		for _, p := range deal(t, wishes, 100) {
			g.Expect(plan.Read(bytes.NewReader(p.JSON()))).To(Equal(p))
			g.Expect(wishes.Faults).To(BeElementOf(0, len(p.Faults)))
			for _, pair := range p.Pairs() {
				g.Expect(possible[pair]).To(BeTrue(), "%v in %v", pair, p)
			}
		}
	}
}

func TestADeckDrawsEveryFaultAndMomentAndPrefersUntriedPairs(t *testing.T) {
	g := NewWithT(t)
	const count = 200
	drawn, tried, afresh := map[string]bool{}, map[plan.Pair]bool{}, map[plan.Pair]bool{}
	for index, p := range deal(t, plan.Wishes{Broker: "4.2", Privileged: true}, count) {
		for _, f := range p.Faults {
			drawn[f.Name], drawn[string(f.When)] = true, true
		}
		for _, pair := range p.Pairs() {
			tried[pair] = true
		}
		for _, pair := range deal(t, plan.Wishes{Seed: uint64(index), Broker: "4.2", Privileged: true}, 1)[0].Pairs() {
			afresh[pair] = true
		}
	}
	g.Expect(drawn).To(HaveLen(len(fault.Kinds()) + 5))
	g.Expect(len(tried)).To(BeNumerically(">", len(afresh)*11/10), "against decks that remember nothing")
}

func TestImpossibleWishesAreRefused(t *testing.T) {
	for cause, wishes := range map[string]plan.Wishes{
		"three nodes of RabbitMQ 3.13": {Broker: "4.2", Queue: plan.Mirrored},
		"that number of nodes":         {Broker: "4.2", Queue: plan.Stream, Nodes: 1},
		`did you mean "transient"`:     {Broker: "4.2", Unsafe: "transent"},
		"3.13 and later":               {Broker: "3.9"},
		"it must be 1 to 50":           {Broker: "4.2", Faults: 51},
	} {
		_, err := plan.NewDeck(wishes)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}
