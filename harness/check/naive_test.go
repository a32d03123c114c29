package check_test

import (
	"maps"
	"slices"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// naive is docs/checks.md word for word, for queues without rules. It compares every line with every other.
type naive []history.Event

// gist is what the naive and the fast checker must agree on.
type gist struct {
	Verdict check.Verdict
	Checks  map[check.Name]check.Verdict
	IDs     map[check.Name][]string
	Judged  int
}

func gistOf(r *check.Result) gist {
	g := gist{r.Verdict, map[check.Name]check.Verdict{}, map[check.Name][]string{}, r.Checks[check.Order].Judged}
	for name, outcome := range r.Checks {
		g.Checks[name] = outcome.Verdict
		if outcome.Count > 0 {
			g.IDs[name] = slices.Sorted(slices.Values(outcome.IDs))
		}
	}
	return g
}

type event = history.Event

// where gives the positions of the lines of a type that match.
func (h naive) where(kind history.Type, match func(*event) bool) (lines []int) {
	for i := range h {
		if h[i].Type == kind && (match == nil || match(&h[i])) {
			lines = append(lines, i)
		}
	}
	return lines
}

func (h naive) has(kind history.Type, match func(*event) bool) bool {
	return h.where(kind, match) != nil
}

func (h naive) declared(queue string) event {
	for _, i := range h.where(history.Queue, func(e *event) bool { return e.Queue == queue }) {
		return h[i]
	}
	return event{}
}

func (h naive) answers(kind history.Type, p *event) []int {
	return h.where(kind, func(e *event) bool { return e.ID == p.ID && max(e.Try, 1) == max(p.Try, 1) })
}

func (h naive) named(d *event) []int {
	return h.where(history.Publish, func(p *event) bool { return p.ID == d.ID && slices.Contains(p.Queues, d.Queue) })
}

func (h naive) judge() gist {
	g := gist{Checks: map[check.Name]check.Verdict{}, IDs: map[check.Name][]string{}}
	conclude := func(name check.Name, ids []string, unsure bool) {
		switch g.Checks[name] = check.Held; {
		case ids != nil:
			slices.Sort(ids)
			g.Checks[name], g.IDs[name] = check.Violated, slices.Compact(ids)
		case unsure:
			g.Checks[name] = check.Inconclusive
		}
	}
	var phantoms []string
	var genuine []int
	for _, i := range h.where(history.Deliver, nil) {
		if h.named(&h[i]) == nil {
			phantoms = append(phantoms, h[i].ID)
		} else {
			genuine = append(genuine, i)
		}
	}
	lost, owed, undrained := h.loss()
	conclude(check.NoLoss, lost, undrained)
	conclude(check.NoPhantom, phantoms, false)
	conclude(check.NoDuplicates, h.duplicates(genuine), false)
	if slices.ContainsFunc(genuine, func(i int) bool { return h[i].Sum != "" }) {
		conclude(check.NoCorruption, h.corruption(genuine), false)
	}
	ordered := slices.DeleteFunc(genuine, func(i int) bool { o := h.declared(h[i].Queue).Ordered; return o != nil && !*o })
	crossed, judged := h.order(ordered)
	g.Judged = judged
	conclude(check.Order, crossed, len(ordered) > 0 && judged == 0)
	if replicated := h.where(history.Queue, func(e *event) bool { return e.Replicas > 1 }); replicated != nil && h.has(history.Heal, nil) {
		behind, unsure := h.resync(replicated)
		conclude(check.Resync, behind, unsure)
	}
	idle := h.has(history.Fault, func(f *event) bool {
		return !h.has(history.Effect, func(e *event) bool { return e.Fault == f.Fault })
	})
	switch verdicts := slices.Collect(maps.Values(g.Checks)); {
	case slices.Contains(verdicts, check.Violated):
		g.Verdict = check.Violated
	case owed && !idle && !slices.Contains(verdicts, check.Inconclusive):
		g.Verdict = check.Held
	}
	return g
}

func (h naive) loss() (ids []string, owed, undrained bool) {
	for _, i := range h.where(history.Publish, nil) {
		p := &h[i]
		if h.answers(history.Confirm, p) == nil || h.answers(history.Return, p) != nil {
			continue
		}
		for _, queue := range p.Queues {
			owed = true
			same := func(e *event) bool { return e.Queue == queue && e.ID == p.ID }
			if !h.has(history.Drained, func(e *event) bool { return e.Queue == queue }) {
				undrained = true
			} else if !h.has(history.Deliver, same) || !h.has(history.Ack, same) && !h.has(history.Reject, same) {
				ids = append(ids, p.ID)
			}
		}
	}
	return ids, owed, undrained
}

func (h naive) corruption(deliveries []int) (ids []string) {
	for _, i := range deliveries {
		d := &h[i]
		if d.Sum != "" && h.has(history.Publish, func(p *event) bool { return p.ID == d.ID && p.Sum != "" }) &&
			!h.has(history.Publish, func(p *event) bool { return p.ID == d.ID && p.Sum == d.Sum }) {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

func (h naive) duplicates(deliveries []int) (ids []string) {
	for _, i := range deliveries {
		d := &h[i]
		unflagged := h.where(history.Deliver, func(e *event) bool { return e.ID == d.ID && e.Queue == d.Queue && !*e.Redelivered })
		twice := !*d.Redelivered && d.Try != 0 && slices.ContainsFunc(unflagged, func(j int) bool { return j != i && h[j].Try == d.Try })
		if !h.declared(d.Queue).MayRepeat && (twice || len(unflagged) > len(h.named(d))) {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

func (h naive) order(deliveries []int) (ids []string, judged int) {
	attempt := map[int]int{}
	for _, i := range deliveries {
		if found := h.where(history.Publish, func(p *event) bool {
			return p.ID == h[i].ID && (h[i].Try == 0 || h[i].Try == max(p.Try, 1))
		}); len(found) == 1 {
			attempt[i] = found[0]
		}
	}
	for i, a := range attempt {
		d := &h[i]
		consumes := h.where(history.Consume, func(e *event) bool { return e.Queue == d.Queue })
		confirms := h.answers(history.Confirm, &h[a])
		first, isJudged, crossed := !*d.Redelivered || len(consumes) == 1, false, false
		for j, b := range attempt {
			if j >= i || h[j].Client != d.Client || h[j].Queue != d.Queue {
				continue
			}
			first = first && a != b
			after := h[j].Chan == d.Chan || slices.ContainsFunc(consumes, func(c int) bool {
				return h[c].Client == d.Client && h[c].Chan == d.Chan && j < c
			})
			if after && a != b && h[a].Client == h[b].Client {
				isJudged = true
				crossed = crossed || h[a].Chan == h[b].Chan && a < b ||
					slices.ContainsFunc(confirms, func(c int) bool { return c < b && !h[c].Assumed })
			}
		}
		if first && isJudged {
			judged++
		}
		if first && crossed {
			ids = append(ids, d.ID)
		}
	}
	return ids, judged
}

func (h naive) resync(replicated []int) (ids []string, unsure bool) {
	for _, q := range replicated {
		last, synced := map[string]event{}, 0
		for _, i := range h.where(history.Replica, func(e *event) bool { return e.Queue == h[q].Queue }) {
			last[h[i].Node] = h[i]
		}
		for _, e := range last {
			unsure = unsure || *e.Backlog == 0
			if *e.Synced {
				synced++
			}
		}
		if len(last) == 0 {
			unsure = true
		} else if synced < h[q].Replicas {
			ids = append(ids, h[q].Queue)
		}
	}
	return ids, unsure
}
