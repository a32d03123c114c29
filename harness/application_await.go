package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

const (
	// briefWait is for what may never come, and for an application that is known to stay away.
	briefWait     = 3 * time.Second
	strandedAfter = 6 * time.Second
	// steadyFrom is the count of messages from which an application is taken to keep sending, or receiving.
	steadyFrom = 3
)

// activities is what each application has done so far, by name.
type activities map[string]recorder.Activity

func (a *Applications) activities() activities {
	all := activities{}
	for _, activity := range a.recorder.Activity() {
		all[activity.Name] = activity
	}
	return all
}

func moved(before, now recorder.Activity) bool {
	return now.Published > before.Published || now.Delivered > before.Delivered
}

// atWork lists the applications that faults are aimed at and that are waited for.
func (a *Applications) atWork() []*member {
	now := a.activities()
	return slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool {
		return m.out || !moved(recorder.Activity{}, now[m.name]) || m.finished()
	})
}

func (m *member) finished() bool { return m.program != nil && m.program.Finished() }

// roles says what it keeps doing. A greeting at its start, or a rare message, is neither.
func (m *member) roles(now recorder.Activity) (publishes, consumes bool) {
	return now.Published-m.atStart.Published >= steadyFrom || now.Delivered == 0, now.Delivered-m.atStart.Delivered >= steadyFrom || now.Published == 0
}

// comesTrue reports whether something came true in time. It fails only if the scenario has ended.
func comesTrue(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	err := await.Until(ctx, limit, "the applications", func(context.Context) error {
		if !done() {
			return errors.New("not yet")
		}
		return nil
	})
	if errors.Is(err, await.ErrTimeout) {
		return false, nil
	}
	return err == nil, err
}

func sleepUntil(ctx context.Context, moment time.Time) error {
	_, err := comesTrue(ctx, time.Until(moment), func() bool { return false })
	return err
}

// expectedThat lists the applications that count, and have not yet done something.
func (a *Applications) expectedThat(lacks func(*member, recorder.Activity) bool) []*member {
	now := a.activities()
	return slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return !m.expected || m.finished() || !lacks(m, now[m.name]) })
}

// unaccounted counts the commands that have not used their own tap, less the connections to the fixed address.
func (a *Applications) unaccounted() int {
	now := a.activities()
	missing := -now[a.fixedName()].Connections
	for _, m := range a.members[:len(a.plan.Commands)] {
		if !m.expected && now[m.name].Connections == 0 {
			missing++
		}
	}
	return max(missing, 0)
}

// awaitConnections holds the load back, so that nothing is published before a worker has made its bindings.
// One that connects only when it has a request is driven all the same.
func (a *Applications) awaitConnections(ctx context.Context) error {
	var late []*member
	_, err := comesTrue(ctx, a.plan.Patience/3, func() bool {
		late = a.expectedThat(func(m *member, now recorder.Activity) bool { return now.Connections == 0 && !a.hopeless.lazy[m.name] })
		return len(late) == 0 && (a.hopeless.lazy[a.fixedName()] || a.unaccounted() == 0)
	})
	if a.unaccounted() > 0 {
		a.hopeless.lazy[a.fixedName()] = true
	}
	for _, m := range late {
		a.hopeless.lazy[m.name] = true
	}
	return errors.Join(err, sleepUntil(ctx, time.Now().Add(quietTime)))
}

func (a *Applications) awaitFirstMessages(ctx context.Context) error {
	if a.plan.Drive != "" {
		if err := errors.Join(a.awaitConnections(ctx), a.startDrive()); err != nil {
			return err
		}
	}
	var late []*member
	began := time.Now()
	_, err := comesTrue(ctx, a.plan.Patience, func() bool {
		late = a.expectedThat(func(_ *member, now recorder.Activity) bool { return !moved(recorder.Activity{}, now) })
		worthWaiting := func(name string) bool { return !a.hopeless.silent[name] || time.Since(began) < briefWait }
		return len(a.atWork()) > 0 && !slices.ContainsFunc(late, func(m *member) bool { return worthWaiting(m.name) }) &&
			(a.unaccounted() == 0 || !worthWaiting(a.fixedName()))
	})
	if err != nil {
		return err
	}
	if len(a.atWork()) == 0 {
		return a.whyNoneWorks(late)
	}
	for _, m := range late {
		m.out, a.hopeless.silent[m.name] = true, true
		a.doubt("%s", a.whySilent(m))
	}
	if missing := a.unaccounted(); missing > 0 {
		a.hopeless.silent[a.fixedName()] = true
		a.doubt("%d of the commands never connected, neither through AMQP_URL nor to %s", missing, a.fixedName())
	}
	if a.drive != nil {
		a.drive.Forgive()
	}
	now := a.activities()
	var names []string
	for _, m := range a.atWork() {
		m.atStart, names = now[m.name], append(names, m.name)
	}
	a.settled = time.Now().Add(SettleTime)
	a.run.step("at work: " + strings.Join(names, ", "))
	return nil
}

func (a *Applications) whyNoneWorks(late []*member) error {
	if len(late) == 0 {
		late = a.members
	}
	var reasons []string
	for _, m := range late {
		reasons = append(reasons, a.whySilent(m))
	}
	if a.drive == nil {
		reasons = append(reasons, "an application that waits for requests needs --drive")
	} else if err := a.drive.Err(); err != nil {
		reasons = append(reasons, err.Error())
	}
	return errors.New(strings.Join(reasons, "\n"))
}

func (a *Applications) whySilent(m *member) string {
	if a.activities()[m.name].Connections == 0 {
		return m.name + " never connected" + a.clues(m)
	}
	return m.name + " connected but stayed silent: it published nothing and was delivered nothing" + a.clues(m)
}

// clues is what the broker, the tap and the program itself have said.
func (a *Applications) clues(m *member) (clues string) {
	for _, refusal := range a.refusalsOf(m) {
		clues += fmt.Sprintf("; %s was refused: %s", refusal.Subject, a.host.Secrets.Hide(refusal.Answer))
	}
	for _, log := range m.logs {
		if at := strings.LastIndex(log.LastWords(), "it is not AMQP"); at >= 0 {
			reason, _, _ := strings.Cut(log.LastWords()[at:], " | ")
			clues += "; the tap closed its connection, because " + reason
		}
	}
	if m.program == nil {
		return clues
	}
	status := m.program.Status()
	if status.Exits > 0 {
		clues += fmt.Sprintf("; it ended %d times, last with %s", status.Exits, status.LastExit)
	}
	if status.LastWords != "" {
		clues += "; it said: " + status.LastWords
	}
	return clues
}

func (a *Applications) refusalsOf(m *member) []recorder.Refusal {
	return slices.DeleteFunc(a.recorder.Refusals(), func(refusal recorder.Refusal) bool { return refusal.App != m.name })
}
