// Package lineup chooses a run's scenarios, and splits them among machines and processes.
package lineup

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/stoat-harness/stoat/harness/suggest"
)

// Scenario is a scenario that has not run.
type Scenario struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
	// Group is its top-level Describe, whose scenarios share a cluster.
	Group string `json:"group"`
}

// Select keeps the scenarios that match a label filter and, if there are names, one of them. The filter
// may be "all". A name is a whole name, or else any part of one. A label or a name that matches nothing
// is refused, since a typo would otherwise drop scenarios unseen.
func Select(all []Scenario, filter string, names []string) ([]Scenario, error) {
	matches, err := parseFilter(filter, Labels(all))
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, name := range names {
		found, err := find(name, Names(all))
		if err != nil {
			return nil, err
		}
		for _, whole := range found {
			named[whole] = true
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(s Scenario) bool {
		return !matches(s.Labels) || len(names) > 0 && !named[s.Name]
	})
	if len(chosen) > 0 {
		return chosen, nil
	}
	if len(names) > 0 {
		return nil, fmt.Errorf("no scenario matches both the labels %q and the names %q", filter, names)
	}
	return nil, fmt.Errorf("no scenario matches the labels %q", filter)
}

func find(name string, all []string) (found []string, err error) {
	if slices.Contains(all, name) {
		return []string{name}, nil
	}
	part := strings.ToLower(strings.Join(strings.Fields(name), " "))
	if part == "" {
		return nil, errors.New("a scenario's name is empty")
	}
	for _, whole := range all {
		if strings.Contains(strings.ToLower(whole), part) {
			found = append(found, whole)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	if meant := suggest.Containing(part, all); meant != "" {
		return nil, fmt.Errorf("no scenario matches %q; did you mean %q?", name, meant)
	}
	return nil, fmt.Errorf("no scenario matches %q; `stoat list` shows them all", name)
}

// filterTerms finds regular expressions, operations on label sets, and plain labels.
var filterTerms = regexp.MustCompile(`/[^/]*/|[^&|!,()/{]*\{[^}]*\}|[^&|!,()/]+`)

func parseFilter(filter string, known []string) (types.LabelFilter, error) {
	if strings.EqualFold(strings.TrimSpace(filter), "all") {
		filter = ""
	}
	matches, err := types.ParseLabelFilter(filter)
	if err != nil {
		return nil, fmt.Errorf("the label filter %q is not valid: %s", filter, ansi.Strip(err.Error()))
	}
	for _, term := range filterTerms.FindAllString(filter, -1) {
		label := strings.TrimSpace(term)
		isKnown := slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(label, other) })
		if label != "" && !strings.ContainsAny(label, "/:") && !isKnown {
			return nil, fmt.Errorf("no scenario matches: %w", suggest.Unknown("label", label, known))
		}
	}
	return matches, nil
}

// Names lists the scenarios' names.
func Names(scenarios []Scenario) (names []string) {
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	return names
}

// Labels lists the labels that any of the scenarios has, sorted.
func Labels(scenarios []Scenario) (labels []string) {
	for _, s := range scenarios {
		labels = append(labels, s.Labels...)
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
