package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/plan"
)

// deliveryLimit replaces a quorum queue's default of 20, at which it rightly drops a message
// that lost connections have returned too often.
const deliveryLimit = 100_000

// word is a value of package harness with its spelling.
type word[Value any] struct {
	source string
	value  Value
}

type words[Value any] []word[Value]

func (w *words[Value]) add(wanted bool, value Value, format string, arguments ...any) {
	if wanted {
		*w = append(*w, word[Value]{fmt.Sprintf(format, arguments...), value})
	}
}

func (w words[Value]) values() (values []Value) {
	for _, word := range w {
		values = append(values, word.value)
	}
	return values
}

func (w words[Value]) afterComma() string {
	var text strings.Builder
	for _, word := range w {
		text.WriteString(", " + word.source)
	}
	return text.String()
}

func (s *script) setUp(p plan.Plan) {
	const pauseMinority = "cluster_partition_handling = pause_minority"
	var wishes words[harness.Setup]
	wishes.add(true, harness.Version(p.Broker), "Version(%q)", p.Broker)
	wishes.add(p.Nodes == 1, harness.OneNode, "OneNode")
	wishes.add(p.ShortTicks, harness.ShortTicks, "ShortTicks")
	wishes.add(p.ShortTicks && p.Mnesia(), harness.Conf(pauseMinority), "Conf(%q)", pauseMinority)
	wishes.add(true, harness.ShortHeartbeats, "ShortHeartbeats")
	wishes.add(p.OwnDisks, harness.OwnDisks, "OwnDisks")
	s.add(func(on *stage) { on.run = harness.Start(on.ctx, wishes.values()...) }, "run := Start(ctx%s)", wishes.afterComma())
	s.add(func(on *stage) { on.run.WaitAtMost(patience) }, "run.WaitAtMost(%s)", seconds(patience))
	if p.Nodes > 1 {
		s.add(func(on *stage) { on.run.MustSyncWithin(patience) }, "run.MustSyncWithin(%s)", seconds(patience))
	}

	kind, options := queueType(p), queueOptions(p)
	s.add(func(on *stage) { on.orders = on.run.Queue("orders", kind.value, options.values()...) },
		`orders := run.Queue("orders", %s%s)`, kind.source, options.afterComma())
	for index, c := range p.Publishers {
		s.addPublisher(p, c, index == 0 && aimsAt(p, fault.ThePublisher))
	}
	for index, c := range p.Consumers {
		s.addConsumer(p, c, index == 0 && aimsAt(p, fault.TheConsumer))
	}
}

func (s *script) addPublisher(p plan.Plan, c plan.Client, victim bool) {
	language := languageOf(c)
	var work words[harness.Workload]
	work.add(true, harness.Publishers(language.value), "Publishers(%s)", language.source)
	work.add(true, harness.BodySize(p.BodyBytes), "BodySize(%d)", p.BodyBytes)
	work.add(p.Unsafe == plan.Transient, harness.Transient, "Transient")
	work.add(p.Unsafe == plan.NoRetry, harness.NoRetry, "NoRetry")
	format := "run.Traffic(orders%s, Via(run.Node(%q)))"
	if victim {
		format = "publisher := " + format + ".Publishers[0]"
	}
	s.add(func(on *stage) {
		if traffic := on.run.Traffic(on.orders, append(work.values(), harness.Via(on.run.Node(c.Via)))...); victim {
			on.publisher = traffic.Publishers[0]
		}
	}, format, work.afterComma(), c.Via)
}

func (s *script) addConsumer(p plan.Plan, c plan.Client, victim bool) {
	language := languageOf(c)
	var work words[harness.Workload]
	work.add(true, harness.Prefetch(p.Prefetch), "Prefetch(%d)", p.Prefetch)
	work.add(p.Unsafe == plan.AutoAck, harness.AutoAck, "AutoAck")
	format := "run.Consumer(%s, orders%s, Via(run.Node(%q)))"
	if victim {
		format = "consumer := " + format
	}
	s.add(func(on *stage) {
		if consumer := on.run.Consumer(language.value, on.orders, append(work.values(), harness.Via(on.run.Node(c.Via)))...); victim {
			on.consumer = consumer
		}
	}, format, language.source, work.afterComma(), c.Via)
}

func aimsAt(p plan.Plan, who fault.Placeholder) bool {
	return slices.ContainsFunc(p.Faults, func(f plan.Fault) bool { return f.Kind().Takes(who) })
}

func queueType(p plan.Plan) word[harness.QueueType] {
	return word[harness.QueueType]{capitalised(string(p.Queue)), harness.QueueType(p.Queue)}
}

func queueOptions(p plan.Plan) (options words[harness.QueueOption]) {
	options.add(p.Queue == plan.Quorum, harness.Argument("x-delivery-limit", deliveryLimit), `Argument("x-delivery-limit", %d)`, deliveryLimit)
	return options
}

func languageOf(c plan.Client) word[client.Language] {
	all := []client.Language{harness.Go, harness.Node, harness.Python}
	return word[client.Language]{capitalised(c.Language), all[slices.IndexFunc(all, func(l client.Language) bool { return l.String() == c.Language })]}
}

func capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
