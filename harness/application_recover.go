package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

// recover follows the last heal.
func (a *Applications) recover() {
	ginkgo.GinkgoHelper()
	if a == nil {
		return
	}
	a.run.do("waiting for the applications to recover", func(ctx context.Context) error { return a.awaitFlow(ctx, "after the heal") })
}

// freeStranded resets the links of applications that a partition has left waiting on the broker: see docs/upstream.md.
func (a *Applications) freeStranded(ctx context.Context) error {
	if !a.run.met("partition") {
		return nil
	}
	before := a.activities()
	var lagging []*member
	flowing, err := comesTrue(ctx, strandedAfter, func() bool { lagging = a.lagging(before); return len(lagging) == 0 })
	now := a.activities()
	if flowing || slices.ContainsFunc(lagging, func(m *member) bool { return staysAway(now[m.name]) }) {
		return err
	}
	for _, m := range lagging {
		a.note("%s was connected but stood still for %s after the partition, as the broker can cause, so stoat reset its links", m.name, strandedAfter)
		m.resetLinks().Remove()
	}
	return err
}

// met says whether the scenario has had a fault whose kind begins so.
func (r *Run) met(kind string) bool {
	return slices.ContainsFunc(r.faults, func(injected *Injected) bool { return strings.HasPrefix(injected.fault.Kind, kind) })
}

func staysAway(now recorder.Activity) bool { return now.Disconnected || len(now.Unsubscribed) > 0 }

// lagging lists those that have not got on with all that they keep doing.
func (a *Applications) lagging(since activities) []*member {
	all := a.activities()
	return slices.DeleteFunc(a.atWork(), func(m *member) bool {
		before, now := since[m.name], all[m.name]
		publishes, consumes := m.roles(now)
		flows := moved(before, now) && (!publishes || now.Confirmed > before.Confirmed) && (!consumes || now.Delivered > before.Delivered)
		return flows && !staysAway(now)
	})
}

// awaitFlow waits for fresh traffic from every application. One that stays away is blamed and started
// again, and the others get their time anew, since they may have been waiting for its messages.
func (a *Applications) awaitFlow(ctx context.Context, when string) error {
	if err := a.freeStranded(ctx); err != nil {
		return err
	}
	blamed := map[*member]bool{}
	for {
		before, began := a.activities(), time.Now()
		var lagging, away []*member
		_, err := comesTrue(ctx, a.plan.Patience+time.Second, func() bool {
			now, waited := a.activities(), time.Since(began)
			lagging = a.lagging(before)
			away = slices.DeleteFunc(slices.Clone(lagging), func(m *member) bool {
				return !staysAway(now[m.name]) || waited < a.plan.Patience && (!a.hopeless.away[m.name] || blamed[m] || waited < briefWait)
			})
			return len(lagging) == 0 || len(away) > 0
		})
		if err != nil || len(away) == 0 {
			for _, m := range lagging {
				a.giveUpOn(m, when)
			}
			return err
		}
		for _, m := range away {
			if blamed[m] || len(a.refusalsOf(m)) > 0 {
				a.giveUpOn(m, when)
			} else if err := a.blame(ctx, m); err != nil {
				return err
			}
			blamed[m] = true
		}
	}
}

func (a *Applications) blame(ctx context.Context, m *member) error {
	now := a.activities()[m.name]
	finding := recorder.Finding{App: m.name, Habit: recorder.NoReconnect, Count: 1}
	if len(now.Unsubscribed) > 0 {
		finding.Habit, finding.Queues = recorder.NoResubscribe, now.Unsubscribed
	}
	a.hopeless.away[m.name] = true
	a.run.step(fmt.Sprintf("%s: %s", m.name, finding.Text()))
	a.outcome.Add(Habit{Finding: finding, Broke: true})
	if m.out = m.program == nil; m.out {
		return nil
	}
	a.recorder.Killing(m.name)
	return m.program.Restart(ctx)
}

func (a *Applications) giveUpOn(m *member, when string) {
	m.out = true
	if slices.ContainsFunc(a.refusalsOf(m), func(refusal recorder.Refusal) bool { return refusal.OnceAccepted }) {
		a.breach("the broker still grants "+m.name+" what it did at first", m.name+" stood still "+when+a.clues(m))
		return
	}
	a.doubt("%s stood still for %s %s, so the fault proves nothing about it%s", m.name, a.plan.Patience, when, a.clues(m))
}
