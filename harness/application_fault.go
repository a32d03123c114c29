package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/tap"
)

const (
	applicationsTarget = "the applications"
	// A backlog is built for backlogTime, or until it has so many messages.
	enoughBacklog = 20
	backlogTime   = 500 * time.Millisecond
	// longestHold lets deliveries go on during a fault that takes long, such as an upgrade.
	longestHold = 10 * time.Second
	// awayBeforeKill is time to accept requests that cannot be published.
	awayBeforeKill = 300 * time.Millisecond
)

// handles is one link fault on several taps.
type handles []tap.Handle

func (m *member) onLinks(apply func(*tap.Tap) tap.Handle) (all handles) {
	for _, endpoint := range m.taps {
		all = append(all, apply(endpoint))
	}
	return all
}

func (m *member) resetLinks() handles {
	return m.onLinks(func(t *tap.Tap) tap.Handle { return t.Reset(nil) })
}

func (m *member) cutAt(point tap.Point) handles {
	return m.onLinks(func(t *tap.Tap) tap.Handle { return t.CutAt(nil, point) })
}

func (all handles) bit() bool {
	return slices.ContainsFunc(all, func(h tap.Handle) bool { _, bit := h.Evidence(); return bit })
}

func (all handles) Remove() {
	for _, h := range all {
		h.Remove()
	}
}

// prepareFor holds a fault back until every application is at work and, unless the fault is aimed
// at them, until messages wait in their queues. release lets the deliveries go on.
func (a *Applications) prepareFor(f fault.Fault) (release func()) {
	ginkgo.GinkgoHelper()
	var held handles
	if a == nil || len(a.run.activeFaults()) > 0 {
		return held.Remove
	}
	a.run.do("waiting for the applications' traffic", func(ctx context.Context) error {
		if err := errors.Join(sleepUntil(ctx, a.settled), a.awaitFlow(ctx, "before the fault")); err != nil {
			return err
		}
		for _, endpoint := range a.taps {
			endpoint.Pin(a.run.pinned)
		}
		if f.Target == applicationsTarget {
			return nil
		}
		return a.buildBacklog(ctx, &held)
	})
	late := time.AfterFunc(longestHold, held.Remove)
	return func() { late.Stop(); held.Remove() }
}

// buildBacklog holds back the deliveries of a pipeline's end first, while the stages before it still feed it.
func (a *Applications) buildBacklog(ctx context.Context, held *handles) error {
	now := a.activities()
	for _, stages := range []bool{false, true} {
		var tier handles
		for _, m := range a.atWork() {
			if now[m.name].Delivered > 0 && stages == (now[m.name].Published > 0) {
				tier = append(tier, m.onLinks(func(t *tap.Tap) tap.Handle { return t.HoldDeliveries(nil) })...)
			}
		}
		if *held = append(*held, tier...); len(tier) == 0 {
			continue
		}
		before, began := a.recorder.Confirmed(), time.Now()
		if _, err := comesTrue(ctx, longestHold, func() bool {
			grown := a.recorder.Confirmed() - before
			return grown >= enoughBacklog || time.Since(began) > backlogTime && (grown > 0 || tier.bit())
		}); err != nil {
			return err
		}
	}
	return nil
}

// applicationFault is over when Inject returns: the applications come back by themselves.
type applicationFault struct {
	inject func(context.Context) (seen []string, err error)
	seen   []string
}

func (a *Applications) fault(kind string, inject func(context.Context) ([]string, error)) fault.Fault {
	return fault.Fault{Kind: kind, Target: applicationsTarget, Action: &applicationFault{inject: inject}}
}

func (f *applicationFault) Inject(ctx context.Context, _ *fault.Stage) (err error) {
	if f.seen, err = f.inject(ctx); err == nil && len(f.seen) == 0 {
		return errors.New("it met no application that was at work")
	}
	return err
}

func (f *applicationFault) Evidence(context.Context, *fault.Stage) (string, error) {
	if len(f.seen) == 0 {
		return "", fault.Absent("no application was touched")
	}
	return strings.Join(f.seen, "; "), nil
}

func (f *applicationFault) Heal(context.Context, *fault.Stage) error { return nil }

// CutLinks cuts a link of each application just before a publish, then one just before a delivery,
// and then resets them all. So a message is surely in flight, and every connection is lost once.
func (a *Applications) CutLinks() fault.Fault {
	return a.fault("app-cut", func(ctx context.Context) (seen []string, err error) {
		for _, point := range []tap.Point{tap.BeforePublish, tap.BeforeDelivery} {
			cut, err := a.cutEach(ctx, point)
			if err != nil {
				return nil, err
			}
			if len(cut) > 0 {
				seen = append(seen, fmt.Sprintf("cut %s %s", strings.Join(cut, ", "), point))
			}
		}
		for _, m := range a.atWork() {
			reset := m.resetLinks()
			if reset.Remove(); reset.bit() {
				seen = append(seen, "reset "+m.name)
			}
		}
		return seen, nil
	})
}

func (a *Applications) cutEach(ctx context.Context, point tap.Point) (cut []string, err error) {
	now := a.activities()
	members := slices.DeleteFunc(a.atWork(), func(m *member) bool {
		return point == tap.BeforePublish && now[m.name].Published == 0 || point == tap.BeforeDelivery && now[m.name].Delivered == 0
	})
	cuts := make([]handles, len(members))
	for i, m := range members {
		cuts[i] = m.cutAt(point)
		defer cuts[i].Remove()
	}
	if _, err := comesTrue(ctx, briefWait, func() bool { return !slices.ContainsFunc(cuts, func(h handles) bool { return !h.bit() }) }); err != nil {
		return nil, err
	}
	// A cut that is still waiting meets the traffic that this waits for.
	err = a.awaitFlow(ctx, fmt.Sprint("after a cut ", point))
	for i, m := range members {
		if cuts[i].bit() {
			cut = append(cut, m.name)
		}
	}
	return cut, err
}

// Kill ends each application that stoat started with SIGKILL, at its worst moment: just after a
// publish of its own was cut off, and before it could connect again.
func (a *Applications) Kill() fault.Fault {
	return a.fault("app-kill", func(ctx context.Context) ([]string, error) {
		now := a.activities()
		return a.endEach("killed", func(m *member) error {
			if now[m.name].Published > 0 {
				cut := m.cutAt(tap.BeforePublish)
				defer cut.Remove()
				if _, err := comesTrue(ctx, 2*briefWait, cut.bit); err != nil {
					return err
				}
			}
			defer m.resetLinks().Remove()
			return errors.Join(sleepUntil(ctx, time.Now().Add(awayBeforeKill)), m.program.Kill(ctx))
		})
	})
}

// Restart ends them in good order, so that what they declare at their start is declared again.
func (a *Applications) Restart() fault.Fault {
	return a.fault("app-restart", func(ctx context.Context) ([]string, error) {
		if err := a.awaitFlow(ctx, "before their restart"); err != nil {
			return nil, err // a restart would hide one that has not come back by itself
		}
		return a.endEach("restarted", func(m *member) error { return m.program.Restart(ctx) })
	})
}

func (a *Applications) endEach(verb string, end func(*member) error) (seen []string, err error) {
	var ending errgroup.Group
	working := a.atWork()
	for _, m := range a.members {
		a.recorder.Killing(m.name)
	}
	for i, m := range a.members {
		// With a fixed address to share, a command need not have used its own tap.
		if m.program != nil && (slices.Contains(working, m) || i < len(a.plan.Commands) && !m.expected) {
			seen = append(seen, verb+" "+m.name)
			ending.Go(func() error { return end(m) })
		}
	}
	return seen, ending.Wait()
}
