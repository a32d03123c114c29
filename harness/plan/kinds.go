package plan

import "github.com/stoat-harness/stoat/harness/fault"

// onBroker says whether a fault acts on a node or a queue, and not on clients.
func (a aimed) onBroker() bool { return a.takes(fault.TheNodes) || a.takes(fault.TheQueue) }

// Kind is the fault's kind, or the zero Kind if its name is not known.
func (f Fault) Kind() fault.Kind {
	for _, kind := range fault.Kinds() {
		if kind.Name == f.Name {
			return kind
		}
	}
	return fault.Kind{}
}

// Harm ranks a fault by how likely it is to destroy something.
func (f Fault) Harm() (harm int) {
	for _, traits := range []fault.Trait{fault.Erases | fault.Unsyncs, fault.Boots, fault.Boots | fault.Splits, fault.Downs | fault.Splits | fault.Unseats, fault.Downs | fault.Splits | fault.Unseats | fault.HitsAClient} {
		if f.Kind().Has(traits) {
			harm++
		}
	}
	return harm
}

// CutsLinks says whether the fault can make nodes lose their connections to each other while they run.
func (f Fault) CutsLinks() bool { return f.Kind().Has(fault.Splits | fault.Stalls | fault.Resets) }

// targets lists what a kind can be aimed at.
func targets(k fault.Kind, nodes int) []Target {
	switch roles := Roles()[:nodes]; {
	case !k.Takes(fault.TheNodes):
		return []Target{""}
	case k.Has(fault.TakesAll):
		return []Target{All}
	case k.Has(fault.NeedsFollower):
		return roles[1:]
	case k.Has(fault.MayTakeAll) && nodes > 1:
		return append(roles, All)
	default:
		return roles
	}
}
