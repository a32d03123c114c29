package soak

import (
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
)

// finding is a known bug of the broker, by its marks. docs/upstream.md tells each.
type finding struct {
	name string
	fits func(plan.Plan, check.Name, check.Story) bool
}

func findings() []finding {
	stood := func(story check.Story, kind string) bool { return strings.HasPrefix(story.First, kind+" ") }
	has := func(p plan.Plan, fits func(plan.Fault) bool) bool { return slices.ContainsFunc(p.Faults, fits) }
	stopsAll := func(f plan.Fault) bool { return f.Name == "stop" && f.On == plan.All }
	return []finding{
		{"a quorum queue that is killed straight after its declaration comes back without its messages, a leader or a replica", func(p plan.Plan, _ check.Name, story check.Story) bool {
			return p.Queue == plan.Quorum && strings.Contains(story.First+story.What, youngPrefix)
		}},
		{"a quorum queue strands a consumer whose acknowledgements were lost between nodes", func(p plan.Plan, name check.Name, story check.Story) bool {
			return p.Queue == plan.Quorum && name == check.Liveness && stood(story, "deliveries") && has(p, plan.Fault.CutsLinks)
		}},
		{"before 4.2, a quorum queue strands a publisher whose node was cut off", func(p plan.Plan, name check.Name, story check.Story) bool {
			return p.Queue == plan.Quorum && p.Before("4.2") && name == check.Liveness && stood(story, "confirms") && has(p, plan.Fault.CutsLinks)
		}},
		{"a quorum queue reorders the deliveries that a removed replica still had to make", func(p plan.Plan, name check.Name, _ check.Story) bool {
			return p.Queue == plan.Quorum && name == check.Order && has(p, func(f plan.Fault) bool { return f.Name == "remove-replica" })
		}},
		{"a stream strands a publisher after a cut between nodes", func(p plan.Plan, name check.Name, story check.Story) bool {
			return p.Queue == plan.Stream && name == check.Liveness && stood(story, "confirms") && has(p, plan.Fault.CutsLinks)
		}},
		{"a stream strands a consumer after a cut between nodes", func(p plan.Plan, name check.Name, story check.Story) bool {
			return p.Queue == plan.Stream && name == check.Liveness && stood(story, "deliveries") && has(p, plan.Fault.CutsLinks)
		}},
		{"under pause_minority a node that is alone confirms on a new channel until it pauses", func(p plan.Plan, name check.Name, _ check.Story) bool {
			return p.Queue == plan.Mirrored && name == check.NoLoss && has(p, plan.Fault.CutsLinks)
		}},
		{"a mirrored queue comes back stale after a stop of all nodes", func(p plan.Plan, name check.Name, _ check.Story) bool {
			return p.Queue == plan.Mirrored && name == check.NoLoss && has(p, stopsAll)
		}},
		{"under Mnesia the first node back from a stop of all confirms a stream's messages and drops them", func(p plan.Plan, name check.Name, _ check.Story) bool {
			return p.Queue == plan.Stream && p.Mnesia() && name == check.NoLoss && has(p, stopsAll)
		}},
	}
}

// resembles names the known findings that a violated check looks like. It names none
// unless each story fits one, so that a known bug cannot stand in for a new one beside it.
func resembles(p plan.Plan, name check.Name, outcome *check.Outcome) (known []string) {
	all := findings()
	for _, story := range outcome.Stories {
		index := slices.IndexFunc(all, func(f finding) bool { return f.fits(p, name, story) })
		if index < 0 {
			return nil
		}
		if !slices.Contains(known, all[index].name) {
			known = append(known, all[index].name)
		}
	}
	return known
}
