package scenarios

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

// Each control does damage that no heal undoes.
var _ = Describe("control: liveness catches", Label("control", "liveness"), func() {
	It("a wedged channel", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Traffic(run.Queue("orders", Classic), Publishers(Go))
		run.Heal(run.Inject(lasting("suspend-channels", run.Node("rabbit"), `[sys:suspend(C) || C <- rabbit_channel:list_local()], ok`)))
		run.AwaitConfirms(1000)
		Expect(run.Finish()).To(Violate(check.Liveness, "confirms go-publisher-1"))
	})

	It("one wedged reader of a stream beside a sound one", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		events := run.Queue("events", Stream)
		run.Consumer(Go, events)
		run.Heal(run.Inject(lasting("suspend-reader", run.Node("rabbit"),
			`[sys:suspend(C) || C <- rabbit_channel:list_local(), rabbit_channel:info(C, [consumer_count]) == [{consumer_count, 1}]], ok`)))
		run.Consumer(Node, events)
		run.Backlog(events, 100, Publishers(Go))
		Expect(run.Finish()).To(Violate(check.Liveness, "end by go-consumer-1"))
	})

	It("a queue without a leader", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Backlog(run.Queue("orders", Quorum), 100, Publishers(Go))
		run.Heal(run.Inject(lasting("stop-member", run.Node("rabbit"), `[ok = ra:stop_server(quorum_queues, amqqueue:get_pid(Q)) || Q <- rabbit_amqqueue:list()], ok`)))
		Expect(run.Finish()).To(Violate(check.Liveness, "leader orders"))
	})

	It("a node that cannot boot", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		node := run.Node("rabbit")
		run.Backlog(run.Queue("orders", Quorum), 100, Publishers(Go))
		damage := run.Inject(lasting("corrupt-flags", node, `ok = file:write_file(rabbit_feature_flags:enabled_feature_flags_list_file(), <<"[">>)`))
		run.Heal(damage, run.Inject(fault.Kill(node)))
		Expect(run.Finish()).To(Violate(check.Liveness, "boot rabbit"))
	})
})

func lasting(kind string, node *cluster.Node, code string) fault.Fault {
	return fault.Fault{Kind: kind, Target: node.Name, Action: &damage{node: node, code: code}}
}

type damage struct {
	node *cluster.Node
	code string
	done bool
}

func (d *damage) Inject(ctx context.Context, _ *fault.Stage) error {
	err := d.node.Eval(ctx, nil, d.code)
	d.done = err == nil
	return err
}

func (d *damage) Evidence(context.Context, *fault.Stage) (string, error) {
	if !d.done {
		return "", fault.Absent("%s has not been asked", d.node)
	}
	return "the broker answered ok", nil
}

func (*damage) Heal(context.Context, *fault.Stage) error { return nil }
