package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/history"
)

// replica is the last word on one node's copy of a queue.
type replica struct {
	synced  bool
	backlog int
}

func (q *queue) observe(event *history.Event) {
	if q.synced == nil {
		q.synced = map[string]replica{}
	}
	q.synced[event.Node] = replica{*event.Synced, *event.Backlog}
}

// resync finds replicated queues that did not get all their replicas back after the last heal.
func (l *ledger) resync() *Outcome {
	o := &Outcome{}
	for _, row := range l.queues.byName() {
		if q := l.queues.at(row); l.healed && q.replicas > 1 {
			o.Judged++
			l.judgeReplicas(o, l.queues.name(row), q)
		}
	}
	if o.Judged == 0 {
		return nil
	}
	return o.conclude()
}

func (l *ledger) judgeReplicas(o *Outcome, name string, q *queue) {
	if len(q.synced) == 0 {
		o.Reasons = append(o.Reasons, fmt.Sprintf("replicated queue %s has no replica line", name))
		return
	}
	var behind []string
	empty := false
	for _, node := range slices.Sorted(maps.Keys(q.synced)) {
		if !q.synced[node].synced {
			behind = append(behind, node)
		}
		empty = empty || q.synced[node].backlog == 0
	}
	if empty {
		o.Reasons = append(o.Reasons, fmt.Sprintf("queue %s had no backlog when its replicas were seen, and an empty replica is always in sync", name))
	}
	if synced := len(q.synced) - len(behind); synced < q.replicas {
		what := fmt.Sprintf("%d of its %d replicas caught up", synced, q.replicas)
		if len(behind) > 0 {
			what += "; behind: " + strings.Join(behind, ", ")
		}
		fault := ""
		if len(o.Stories) < maxStories {
			fault = l.faultAround(math.MaxInt64, math.MaxInt64, false)
		}
		o.add(name, what, fault)
	}
}
