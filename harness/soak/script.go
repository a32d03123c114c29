package soak

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/plan"
)

const (
	confirmsBetween = 1000
	// dwell is how long traffic has to meet a fault, if that stops the confirms.
	dwell = 2 * time.Second
	// firstConfirms is what a young queue has confirmed when its fault comes.
	firstConfirms = 32
	youngPrefix   = "fresh-"
	// patience bounds the waits for a fault's evidence and for replicas. The slowest takes about 10 s.
	patience = 45 * time.Second
)

// step is one line of a scenario: what it does, beside how it is written.
type step struct {
	source string
	do     func(*stage)
}

// stage holds what the written scenario has in its variables.
type stage struct {
	ctx                 context.Context
	run                 *harness.Run
	orders              *harness.Queue
	publisher, consumer *harness.Client
	nodes               []*cluster.Node
	faults              []*harness.Injected
}

// script is a plan as the steps of a scenario, up to its Finish.
type script []step

func (s *script) add(do func(*stage), format string, arguments ...any) {
	*s = append(*s, step{fmt.Sprintf(format, arguments...), do})
}

func (s *script) gap() { s.add(func(*stage) {}, "") }

func (s script) perform(ctx context.Context) harness.Record {
	on := &stage{ctx: ctx}
	for _, step := range s {
		step.do(on)
	}
	return on.run.Finish()
}

func scriptOf(p plan.Plan) (s script) {
	s.setUp(p)
	var lasting []int
	for index, f := range p.Faults {
		if f.When != plan.Election && len(lasting) > 0 {
			s.meet()
		}
		if f.When == plan.Resync {
			s.end("Undo", (*harness.Run).Undo, lasting)
			lasting = nil
		}
		if f.When.Begins() {
			s.end("Heal", (*harness.Run).Heal, lasting)
			s.beginEpisode(p, index)
			lasting = nil
		}
		s.inject(index, f)
		lasting = append(lasting, index)
	}
	s.meet()
	s.end("Heal", (*harness.Run).Heal, lasting)
	s.gap()
	s.awaitConfirms()
	return s
}

func (s *script) awaitConfirms() {
	s.add(func(on *stage) { on.run.AwaitConfirms(confirmsBetween) }, "run.AwaitConfirms(%d)", confirmsBetween)
}

func (s *script) meet() {
	s.add(func(on *stage) { on.run.TryConfirms(confirmsBetween, dwell) }, "run.TryConfirms(%d, %s)", confirmsBetween, seconds(dwell))
}

func (s *script) beginEpisode(p plan.Plan, first int) {
	s.gap()
	s.awaitConfirms()
	if aimsAtNodes(p.Faults, first) {
		assign := ":="
		if slices.ContainsFunc(p.Faults[:first], func(f plan.Fault) bool { return f.On != "" }) {
			assign = "="
		}
		s.add(func(on *stage) { on.nodes = on.orders.LeaderFirst() }, "nodes %s orders.LeaderFirst()", assign)
	}
	if p.Faults[first].When != plan.Declare {
		return
	}
	name, kind, options := fmt.Sprint(youngPrefix, first+1), queueType(p), queueOptions(p)
	s.add(func(on *stage) {
		if !on.run.Stuck() {
			young := on.run.Queue(name, kind.value, append(options.values(), harness.Young, harness.On(on.nodes[0]))...)
			on.run.Backlog(young, firstConfirms, harness.Publishers(harness.Go))
		}
	}, "if !run.Stuck() {\nrun.Backlog(run.Queue(%q, %s%s, Young, On(nodes[0])), %d, Publishers(Go))\n}", name, kind.source, options.afterComma(), firstConfirms)
}

// aimsAtNodes says whether some fault of the episode that begins at an index does.
func aimsAtNodes(faults []plan.Fault, first int) bool {
	for index, f := range faults[first:] {
		if index > 0 && f.When.Begins() {
			break
		}
		if f.On != "" {
			return true
		}
	}
	return false
}

func (s *script) end(word string, heal func(*harness.Run, ...*harness.Injected), indexes []int) {
	if len(indexes) == 0 {
		return
	}
	var names []string
	for _, index := range indexes {
		names = append(names, faultID(index))
	}
	s.add(func(on *stage) { heal(on.run, on.faults[indexes[0]:]...) }, "run.%s(%s)", word, strings.Join(names, ", "))
}

// faultID is what the history, too, calls the fault at an index.
func faultID(index int) string { return fmt.Sprint("f", index+1) }

func (s *script) inject(index int, f plan.Fault) {
	kind, role := f.Kind(), slices.Index(plan.Roles(), f.On)
	variables := map[fault.Placeholder]string{fault.TheNodes: "nodes...", fault.TheQueue: "orders", fault.ThePublisher: "publisher", fault.TheConsumer: "consumer"}
	if role >= 0 {
		variables[fault.TheNodes] = fmt.Sprintf("nodes[%d]", role)
	}
	var sources []string
	for _, argument := range kind.Arguments {
		if placeholder, is := argument.Value.(fault.Placeholder); is {
			argument.Source = variables[placeholder]
		}
		sources = append(sources, argument.Source)
	}
	constructor := path.Base(runtime.FuncForPC(reflect.ValueOf(kind.Constructor).Pointer()).Name())
	s.add(func(on *stage) {
		aim := fault.Aim{Nodes: on.nodes, Queue: on.orders, Publisher: on.publisher, Consumer: on.consumer}
		if role >= 0 {
			aim.Nodes = on.nodes[role : role+1]
		}
		on.faults = append(on.faults, on.run.Inject(kind.At(aim)))
	}, "%s := run.Inject(%s(%s))", faultID(index), constructor, strings.Join(sources, ", "))
}

func seconds(d time.Duration) string { return fmt.Sprintf("%d*time.Second", int(d.Seconds())) }
