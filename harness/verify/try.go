package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/lint"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

// trial is a Trial with what the table needs of it afterwards.
type trial struct {
	Trial
	*verification
	// probes and traffic are nil in a trial that is for the applications alone.
	probes  *probe.Plan
	traffic *probe.Traffic
	party   Party
	// refused is what the version to upgrade to will not take.
	refused       []report.Finding
	endsMirroring bool
	finished      bool
}

// try is the scenario of one fault.
func (v *verification) try(ctx context.Context, name string) harness.Record {
	if errors.Is(v.obstacle, harness.ErrUsage) {
		harness.GiveUp("it did not run, because the input is refused") // the command ends by saying why
	} else if v.obstacle != nil {
		harness.GiveUp("it did not run: %v", v.obstacle)
	}
	wishes := []harness.Setup{harness.Own(v.system), harness.Nodes(v.Nodes), harness.ShortTicks}
	if name == PowerCut {
		wishes = append(wishes, harness.OwnDisks)
	} else {
		v.obstacle = errors.New("the cluster did not start") // stays if Start does not return
	}
	run := harness.Start(ctx, wishes...)
	v.obstacle = nil
	t := &trial{Fault: name, Run: run, System: v.system, Victim: run.Nodes()[0], verification: v}
	v.trials[name] = t
	run.Waive(check.Order, "verify is about loss")
	run.Waive(check.NoDuplicates, "verify is about loss")

	t.begin()
	if t.traffic != nil {
		defer t.traffic.Stop()
	}
	t.endure(t.gather())
	record := run.Finish()
	t.finished = !run.Stuck()
	return record
}

// begin loads the definitions, and starts the applications and then the probes.
func (t *trial) begin() {
	run, on := t.Run, t.Run.Cluster()
	if t.Fault == Upgrade {
		t.surveyUpgrade()
	}
	run.Do("loading the definitions", func(ctx context.Context) (err error) {
		if len(t.plan.Queues) > 0 && hasProbes(t.Fault) {
			if t.probes, err = probe.NewPlan(t.system.Definitions, t.system.Broker(on.Version, t.Nodes), t.Skip); err != nil {
				return err
			}
		}
		return t.explainRefusal(t.install(ctx))
	})
	if t.Applications != nil {
		t.obstacle = errors.New("the applications did not get to work") // stays if Join does not return
		t.party = t.Applications.Join(&t.Trial)
		t.obstacle = nil
	}
	if t.probes == nil {
		return
	}
	run.Do("starting the probes", func(ctx context.Context) (err error) {
		settled := time.After(harness.SettleTime)
		if t.Fault == PowerCut {
			// A power cut is about messages, so the declarations must be on disk before there are any.
			<-settled
			settled, err = time.After(0), on.SyncDisks(ctx)
		}
		if err == nil {
			t.traffic, err = probe.Start(t.probes, on, run.Record, run.Log("probes"))
		}
		if err == nil {
			if err = t.traffic.AwaitBacklog(ctx); err != nil || ctx.Err() != nil {
				t.traffic.Stop()
			}
			<-settled
		}
		return err
	})
}

func (t *trial) install(ctx context.Context) (err error) {
	if t.Applications != nil {
		err = t.Run.Install(ctx, t.system.Definitions)
	}
	if err == nil && t.probes != nil {
		err = t.Run.Install(ctx, t.probes.Definitions)
	}
	return err
}

// explainRefusal makes a broker's refusal bad input, with the places in the file that may be to blame.
func (t *trial) explainRefusal(err error) error {
	if _, refused := errors.AsType[harness.Refusal](err); !refused {
		return err
	}
	version, suspects := t.Run.Cluster().Version, []lint.Rule{lint.InvalidArgument}
	if (topology.Definitions{Version: version}).Major() >= 4 && !t.AsQuorum {
		suspects = append(suspects, lint.MirroringRemoved)
	}
	t.obstacle = errors.Join(fmt.Errorf("%w: %s on RabbitMQ %s: %w", harness.ErrUsage, t.Definitions, version, err), system.Defects("look at", t.system.Findings, suspects...))
	return err
}

// gather lists the trial's faults.
func (t *trial) gather() (faults []fault.Fault) {
	switch t.Fault {
	case Kill:
		faults = append(faults, fault.Kill(t.Victim))
	case Restart:
		faults = append(faults, fault.Restart(t.Victim))
	case Wipe:
		faults = append(faults, fault.Wipe(t.Victim))
	case Partition:
		faults = append(faults, fault.CutOff(t.Victim))
	case PowerCut:
		faults = append(faults, fault.PowerCut(t.Run.Nodes()...))
	case Upgrade:
		faults = append(faults, fault.RollingUpgrade(t.UpgradeTo))
	case CutLink:
		if t.traffic != nil {
			faults = append(faults, t.traffic.CutLinks())
		}
	}
	if t.party != nil {
		faults = append(faults, t.party.Faults()...)
	}
	return faults
}

func (t *trial) endure(faults []fault.Fault) {
	run := t.Run
	var injected []*harness.Injected
	for index, f := range faults {
		if index == 0 {
			f.Action = aimed{f.Action, t}
		}
		injected = append(injected, run.Inject(f))
	}
	if t.traffic == nil {
		return
	}
	run.Do("sending probes under the fault", t.traffic.Endure)
	if run.Heal(injected...); run.Stuck() {
		t.traffic.Stop() // no line may follow the history's end
		return
	}
	run.Do("looking for what is gone", func(ctx context.Context) error {
		left, err := harness.Export(ctx, t.Victim)
		if err != nil || !t.traffic.Missing(left) {
			return err
		}
		run.Note("queues or bindings are gone, and are declared again")
		again := t.probes.Definitions
		again.Policies, again.Parameters = nil, nil // an upgraded broker may refuse them
		return run.Install(ctx, again)
	})
	run.Do("reading the queues to their end", func(ctx context.Context) error { return t.traffic.Finish(ctx, run.AwaitReplicas) })
}

// aimed is a fault with what must happen in the last moment before it, and in the first after it.
type aimed struct {
	fault.Action
	*trial
}

func (a aimed) Inject(ctx context.Context, stage *fault.Stage) error {
	if a.endsMirroring {
		if err := a.endMirroring(ctx); err != nil {
			return err
		}
	}
	takesOneNode := slices.Contains([]string{Kill, Restart, Wipe, Partition}, a.Fault)
	if a.party != nil && takesOneNode {
		if err := a.party.Aim(ctx, a.Victim); err != nil {
			return err
		}
	}
	if a.traffic != nil {
		others := stage.AwaitConfirms
		stage.AwaitConfirms = func(ctx context.Context) error { return errors.Join(a.traffic.Endure(ctx), others(ctx)) }
		if takesOneNode {
			if err := a.traffic.Aim(ctx, a.Victim); err != nil {
				return err
			}
		}
		a.traffic.Brace()
	}
	return a.Action.Inject(ctx, stage)
}

func (a aimed) Heal(ctx context.Context, stage *fault.Stage) error {
	if err := a.Action.Heal(ctx, stage); err != nil || a.Fault != Wipe || a.Nodes > 1 {
		return err
	}
	return a.install(ctx) // a lone node has lost its users too
}
