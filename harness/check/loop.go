package check

import (
	"fmt"
	"slices"
)

// loop finds messages whose chain of causes has passed through one queue too often.
func (t *teller) loop() *Outcome {
	limited, delivered := false, false
	for _, q := range t.queues.all() {
		limited = limited || q.maxPasses > 0
		delivered = delivered || q.maxPasses > 0 && q.deliveries > 0
	}
	if !limited {
		return nil
	}
	var reasons []string
	if !delivered {
		reasons = append(reasons, "no queue with max_passes delivered anything")
	}
	return t.tell(NoLoop, newChains(t.ledger).walk(), func(m *life, f finding) string {
		return fmt.Sprintf("its chain of causes passed through queue %s more often than the limit of %d",
			m.queues.name(f.queue), m.queues.at(f.queue).maxPasses)
	}, reasons...)
}

// chains is the forest in which a message hangs from its cause.
type chains struct {
	*ledger
	link    []ref // by message, the attempt that names its cause
	effects groups
	// through holds the queues with a limit that a client had a message from.
	through map[receipt][]ref
}

type receipt struct{ message, client ref }

func newChains(l *ledger) chains {
	c := chains{ledger: l, link: make([]ref, l.messages.last+1), through: map[receipt][]ref{}}
	for row, cause := range l.causes {
		a := l.attempts.at(row)
		// A pipeline's stage publishes under the id that it received, which adds no link.
		if held := c.link[a.message]; cause != a.message && (held == none || a.try < l.attempts.at(held).try) {
			c.link[a.message] = row
		}
	}
	c.effects = groupBy(l.messages.last, l.messages.last, func(id ref) ref { return l.causes[c.link[id]] })
	for _, d := range l.deliveries.all() {
		s := l.source(d)
		key := receipt{d.message, s.client}
		if l.queues.at(s.queue).maxPasses > 0 && len(c.effects.of(d.message)) > 0 && !slices.Contains(c.through[key], s.queue) {
			c.through[key] = append(c.through[key], s.queue)
		}
	}
	return c
}

// passed lists the queues by which a message's cause reached its publisher.
func (c chains) passed(id ref) []ref {
	if c.link[id] == none {
		return nil
	}
	return c.through[receipt{c.causes[c.link[id]], c.publisher(c.attempts.at(c.link[id]))}]
}

// walk counts passes down each tree. It keeps its own stack, as a loop is a million links deep.
func (c chains) walk() *findings {
	found := &findings{}
	passes, entered := make([]int, c.queues.last+1), make([]bool, c.messages.last+1)
	var stack []ref
	for id := range c.messages.all() {
		if c.link[id] == none {
			stack = append(stack, id)
		} else {
			found.judged++
		}
	}
	for len(stack) > 0 {
		id, step := stack[len(stack)-1], 1
		if entered[id] {
			stack, step = stack[:len(stack)-1], -1
		} else {
			stack, entered[id] = append(stack, c.effects.of(id)...), true
		}
		for _, queue := range c.passed(id) {
			if passes[queue] += step; step > 0 && passes[queue] > c.queues.at(queue).maxPasses {
				found.add(finding{message: id, queue: queue, attempt: c.link[id]})
			}
		}
	}
	// What no root leads to has a circle among its causes, which has no end at all.
	for id := range c.messages.all() {
		if queues := c.passed(id); !entered[id] && len(queues) > 0 {
			found.add(finding{message: id, queue: queues[0], attempt: c.link[id]})
		}
	}
	return found
}
