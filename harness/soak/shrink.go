package soak

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
)

// ShrunkFile is the smallest plan, in a shrink's result folder.
const ShrunkFile = "shrunk.json"

// firstTries is how often the whole plan may run before it has failed once.
const firstTries = 3

// Shrunk is the smallest plan that was seen to violate the check.
type Shrunk struct {
	Plan plan.Plan
	Runs int
	// Minimal is set if no fault can be left out, as far as the tries could tell. Ctrl-C leaves it unset,
	// and so do Unjudged plans: smaller ones whose runs were all inconclusive.
	Minimal  bool
	Unjudged int
}

// Shrink cuts a plan down to the fewest faults that violate the same check. A smaller plan
// counts as harmless after so many tries; 0 is as many as the whole plan needed.
func Shrink(ctx context.Context, place Place, p plan.Plan, tries int) (shrunk Shrunk, err error) {
	_, err = place.open(ctx, func(b bench) (err error) {
		path := filepath.Join(b.Out, ShrunkFile)
		if p, err = b.fit(p); err != nil {
			return err
		}
		if shrunk, err = shrink(p, tries, b.run); err != nil {
			return err
		}
		return os.WriteFile(path, shrunk.Plan.JSON(), 0o644)
	})
	return shrunk, err
}

type shrinker struct {
	Shrunk
	run         runner
	tries       int
	interrupted bool
	// blame has how many violations the stories lay at the door of each of the plan's faults.
	blame []int
	// harmless has the plans that did not fail, each as its line.
	harmless map[string]bool
	// reason is that of the last inconclusive run.
	reason string
}

func shrink(p plan.Plan, tries int, run runner) (Shrunk, error) {
	s := shrinker{Plan: p, run: run, tries: max(tries, firstTries), harmless: map[string]bool{}}
	switch {
	case s.fails(p):
	case s.interrupted:
		return Shrunk{}, errNoRun
	case s.Unjudged > 0:
		return Shrunk{}, fmt.Errorf("all %d runs of the plan were inconclusive; the last: %s", s.Runs, s.reason)
	default:
		return Shrunk{}, fmt.Errorf("the plan did not violate %s in %d runs, so there is nothing to shrink; a rare failure needs more --tries", cmp.Or(p.Violates, "any check"), s.Runs)
	}
	s.tries = cmp.Or(tries, s.Runs)
	for smaller := true; smaller; {
		s.Unjudged = 0
		smaller = slices.ContainsFunc(s.candidates(), func(kept []int) bool { return s.fails(s.Plan.Keeping(kept)) })
	}
	s.Minimal = !s.interrupted && s.Unjudged == 0
	return s.Shrunk, nil
}

// fails runs a plan until it violates the check, and then makes it the smallest so far.
func (s *shrinker) fails(p plan.Plan) bool {
	if s.harmless[p.String()] || p.Check() != nil {
		return false
	}
	judged := false
	for try := 0; try < s.tries && !s.interrupted; try++ {
		o, finished := s.run(p, fmt.Sprintf("shrink run %d, with %d of the faults", s.Runs+1, len(p.Faults)))
		if s.interrupted = !finished; s.interrupted {
			break
		}
		if s.Runs++; p.Violates == "" && len(o.Violations) > 0 {
			p.Violates = o.Violations[0].Check
		}
		if o.violates(p.Violates) {
			s.Plan, s.blame = p, blame(len(p.Faults), o.result.Checks[p.Violates])
			return true
		}
		judged, s.reason = judged || o.Verdict != check.Inconclusive, cmp.Or(o.Reason, s.reason)
	}
	if s.harmless[p.String()] = judged; !judged && !s.interrupted {
		s.Unjudged++
	}
	return false
}

func blame(faults int, outcome *check.Outcome) []int {
	counts := make([]int, faults)
	for _, story := range outcome.Stories {
		for index := range counts {
			if strings.Contains(story.Fault, "fault "+faultID(index)+" ") {
				counts[index] += story.Count
			}
		}
	}
	return counts
}

// candidates lists the sets of faults to keep, likeliest first: the chief suspect alone, the fault that the stories
// name most, the chief suspect's episode, the more suspect half, and then the plan without each fault in turn.
func (s *shrinker) candidates() (sets [][]int) {
	faults := s.Plan.Faults
	suspects := s.suspects()
	named := slices.Index(s.blame, slices.Max(s.blame))
	if (named == suspects[0] || s.blame[named] == 0) && len(suspects) > 1 {
		named = suspects[1]
	}
	var episode []int
	for index, f := range faults {
		if f.When.Begins() && index > suspects[0] {
			break
		}
		if f.When.Begins() {
			episode = nil
		}
		episode = append(episode, index)
	}
	sets = append(sets, suspects[:1], []int{named}, episode, suspects[:(len(faults)+1)/2])
	for place := range slices.Backward(suspects) {
		sets = append(sets, slices.Delete(slices.Clone(suspects), place, place+1))
	}
	return slices.DeleteFunc(sets, func(kept []int) bool { return len(kept) == 0 || len(kept) == len(faults) })
}

// suspects ranks the faults. A story names the fault that was nearest to a message's confirm, which need not
// be the one that destroyed it: so a harmful fault shares the blame of the two before it.
func (s *shrinker) suspects() []int {
	faults := s.Plan.Faults
	ranked, scores := make([]int, len(faults)), make([]int, len(faults))
	for index, f := range faults {
		ranked[index], scores[index] = index, 1+2*s.blame[index]
		for _, count := range s.blame[max(index-2, 0):index] {
			scores[index] += count
		}
		scores[index] *= 1 + f.Harm()*f.Harm()
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return ranked
}
