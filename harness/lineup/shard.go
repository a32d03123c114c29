package lineup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Shard keeps one part of the scenarios, such as "2/4", and returns that part's name in its plain form.
func Shard(scenarios []Scenario, shard string) (_ []Scenario, plain string, err error) {
	numerator, denominator, _ := strings.Cut(shard, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(numerator))
	total, totalErr := strconv.Atoi(strings.TrimSpace(denominator))
	if indexErr != nil || totalErr != nil || index < 1 || index > total {
		return nil, "", fmt.Errorf("the shard %q is not valid: write 2/4 for the second of four", shard)
	}
	parts := Split(scenarios, total)
	if len(parts) < total {
		return nil, "", fmt.Errorf("these scenarios make %d shards at most, since those of one Describe stay together", len(parts))
	}
	return parts[index-1], fmt.Sprint(index, "/", total), nil
}

// Split deals whole groups into so many parts at most, none empty, the largest group first. It
// depends on names and counts alone, so every machine gets the same parts.
func Split(scenarios []Scenario, most int) [][]Scenario {
	sizes := map[string]int{}
	for _, s := range scenarios {
		sizes[s.Group]++
	}
	loads := make([]int, min(most, len(sizes)))
	partOf := map[string]int{}
	for _, group := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], strings.Compare(a, b)) }) {
		partOf[group] = slices.Index(loads, slices.Min(loads))
		loads[partOf[group]] += sizes[group]
	}
	parts := make([][]Scenario, len(loads))
	for _, s := range scenarios {
		parts[partOf[s.Group]] = append(parts[partOf[s.Group]], s)
	}
	return parts
}
