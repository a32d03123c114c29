package lineup_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/lineup"
)

func TestSelect(t *testing.T) {
	all := []lineup.Scenario{
		{Name: "a queue survives", Labels: []string{"gate", "API:alpha"}},
		{Name: "a queue survives twice", Labels: []string{"slow"}},
		{Name: "a stream survives (a.b)", Labels: []string{"gate", "slow"}},
	}
	for _, test := range []struct {
		filter  string
		names   []string
		want    []int
		refusal string
	}{
		{filter: " ALL ", want: []int{0, 1, 2}},
		{filter: "Gate && !slow", want: []int{0}},
		{filter: "/^sl/", want: []int{1, 2}},
		{filter: "API: containsAny {alpha, beta}", want: []int{0}},
		{names: []string{"a queue survives"}, want: []int{0}},
		{names: []string{" Queue  survives"}, want: []int{0, 1}},
		{names: []string{"(a.b)", "twice"}, want: []int{1, 2}},
		{filter: "gate && !slwo", refusal: `did you mean "slow"`},
		{filter: "gate &&", refusal: "not valid"},
		{filter: "gate && !gate", refusal: "no scenario matches"},
		{filter: "gate", names: []string{"twice"}, refusal: "both"},
		{names: []string{"twice", "straem"}, refusal: `did you mean "a stream survives (a.b)"`},
		{names: []string{" "}, refusal: "empty"},
	} {
		g, about := NewWithT(t), fmt.Sprint(test.filter, test.names)
		chosen, err := lineup.Select(all, test.filter, test.names)
		if test.refusal != "" {
			g.Expect(err).To(MatchError(ContainSubstring(test.refusal)), about)
			continue
		}
		var want []lineup.Scenario
		for _, index := range test.want {
			want = append(want, all[index])
		}
		g.Expect(chosen, err).To(Equal(want), about)
	}
}

func TestShardsAreWholeEvenAndTheSameInAnyOrder(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		const largest = 6
		var all []lineup.Scenario
		groups := 1 + random.IntN(20)
		for group := range groups {
			for member := range 1 + random.IntN(largest) {
				all = append(all, lineup.Scenario{Name: fmt.Sprint(group, " ", member), Group: fmt.Sprint(group)})
			}
		}
		shuffled := slices.Clone(all)
		random.Shuffle(len(all), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		sorted := func(scenarios []lineup.Scenario) []string {
			return slices.Sorted(slices.Values(lineup.Names(scenarios)))
		}

		var together []lineup.Scenario
		var sizes []int
		total, shardOf := 1+random.IntN(groups), map[string]int{}
		for index := 1; index <= total; index++ {
			shard, _, err := lineup.Shard(all, fmt.Sprint(index, "/", total))
			g.Expect(shard, err).NotTo(BeEmpty())
			elsewhere, _, _ := lineup.Shard(shuffled, fmt.Sprint(index, "/", total))
			g.Expect(sorted(elsewhere)).To(Equal(sorted(shard)))
			for _, scenario := range shard {
				g.Expect(shardOf[scenario.Group]).To(BeElementOf(0, index))
				shardOf[scenario.Group] = index
			}
			together, sizes = append(together, shard...), append(sizes, len(shard))
		}
		g.Expect(sorted(together)).To(Equal(sorted(all)))
		g.Expect(slices.Max(sizes) - slices.Min(sizes)).To(BeNumerically("<=", largest))
	}
}

func TestBadShardsAreRefused(t *testing.T) {
	g, all := NewWithT(t), []lineup.Scenario{{Name: "a", Group: "a"}, {Name: "b", Group: "b"}}
	for _, shard := range []string{"0/2", "3/2", "2", "1/2/3", "a/b", "-1/-1", "1/3", "1/999999999999"} {
		g.Expect(lineup.Shard(all, shard)).Error().To(HaveOccurred(), shard)
	}
	_, plain, err := lineup.Shard(all, " 02 / 2")
	g.Expect(plain, err).To(Equal("2/2"))
}
