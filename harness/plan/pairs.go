package plan

import (
	"cmp"
	"slices"

	"github.com/stoat-harness/stoat/harness/fault"
)

// Pair is the names of two faults that meet, in alphabetical order: one comes while the other lasts, or during the resync after it.
type Pair [2]string

func pairOf(a, b string) Pair { return Pair{min(a, b), max(a, b)} }

// Pairs lists the pairs among the plan's faults. One may stand more than once.
func (p Plan) Pairs() (pairs []Pair) {
	var lasting []Fault
	for _, f := range p.Faults {
		if f.When.Begins() {
			lasting = nil
		}
		for _, other := range lasting {
			if f.When != Resync || other.Kind().Has(fault.Lags) {
				pairs = append(pairs, pairOf(f.Name, other.Name))
			}
		}
		if f.When == Resync {
			lasting = nil
		}
		lasting = append(lasting, f)
	}
	return pairs
}

// Pairs lists, in order, all pairs that the rules allow in some set-up of these wishes.
func (w Wishes) Pairs() []Pair {
	var pairs []Pair
	found := map[Pair]bool{}
	for _, p := range w.setUps() {
		p.Publishers = make([]Client, 2)
		choices := p.choices()
		for _, first := range choices {
			s := scene{Plan: &p}
			if first.When != Calm || s.admit(first) != nil {
				continue
			}
			for _, second := range choices {
				pair, next := pairOf(first.Name, second.Name), s
				if !second.When.Begins() && !found[pair] && next.admit(second) == nil {
					found[pair], pairs = true, append(pairs, pair)
				}
			}
		}
	}
	slices.SortFunc(pairs, func(a, b Pair) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	return pairs
}

// choices is every fault with every aim and moment that the set-up promises to survive.
func (p Plan) choices() (all []aimed) {
	for _, kind := range fault.Kinds() {
		for _, target := range targets(kind, p.Nodes) {
			for _, moment := range moments() {
				if a := (aimed{Fault{kind.Name, target, moment}, kind}); p.checkPromise(a) == nil {
					all = append(all, a)
				}
			}
		}
	}
	return all
}
