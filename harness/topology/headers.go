package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MatchesAny reports whether one condition is enough for a binding to a headers exchange.
func (b Binding) MatchesAny() bool { return strings.HasPrefix(b.Arguments.Text("x-match"), "any") }

// Conditions is the arguments that a headers exchange compares. A nil value asks only that the header is there.
func (b Binding) Conditions() Arguments {
	withX := strings.HasSuffix(b.Arguments.Text("x-match"), "-with-x")
	conditions := maps.Clone(b.Arguments)
	maps.DeleteFunc(conditions, func(name string, _ any) bool {
		return name == "x-match" || !withX && strings.HasPrefix(name, "x-")
	})
	return conditions
}

type condition struct {
	name  string
	value any
}

// compound stands for every array, table and decimal. The broker compares those with their wire
// types, which definitions do not keep.
type compound struct{}

func newCondition(name string, value any) condition {
	switch value := plainValue(value); value.(type) {
	case nil, string, int64, float64, bool:
		return condition{name, value}
	default:
		return condition{name, compound{}}
	}
}

// headerIndex holds the bindings of a headers exchange under each of their conditions.
type headerIndex struct {
	unconditional []*Binding
	byCondition   map[condition][]*Binding
	hitsNeeded    map[*Binding]int
}

func newHeaderIndex(bindings []*Binding) *headerIndex {
	index := &headerIndex{byCondition: map[condition][]*Binding{}, hitsNeeded: map[*Binding]int{}}
	for _, b := range bindings {
		conditions := b.Conditions()
		for name, value := range conditions {
			c := newCondition(name, value)
			index.byCondition[c] = append(index.byCondition[c], b)
		}
		if index.hitsNeeded[b] = len(conditions); b.MatchesAny() {
			index.hitsNeeded[b] = 1
		} else if len(conditions) == 0 {
			index.unconditional = append(index.unconditional, b)
		}
	}
	return index
}

func (x *headerIndex) match(message Message) ([]*Binding, error) {
	matched, hits := slices.Clip(x.unconditional), map[*Binding]int{}
	for name, value := range message.Headers {
		met := x.byCondition[condition{name, nil}]
		if c := newCondition(name, value); c.value == (compound{}) && len(x.byCondition[c]) > 0 {
			return nil, fmt.Errorf("a binding compares the header %q with a value that is no string, number or boolean", name)
		} else if c.value != nil {
			met = slices.Concat(met, x.byCondition[c])
		}
		for _, b := range met {
			if hits[b]++; hits[b] == x.hitsNeeded[b] {
				matched = append(matched, b)
			}
		}
	}
	return matched, nil
}
