package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

const transferLeadership = `% transfer a queue's leadership
[VHost, Name, Node] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
Module = case amqqueue:get_type(Q) of rabbit_classic_queue -> rabbit_mirror_queue_misc; Type -> Type end,
To = binary_to_atom(Node),
case Module:transfer_leadership(Q, To) of {migrated, To} -> ok; {not_migrated, already_leader} -> ok end`

// TransferLeader makes a follower the queue's leader, as a rebalance does. It leaves nothing to heal.
func TransferLeader(queue Queue, to *cluster.Node) Fault {
	return Fault{"transfer-leader", queue.Name() + " to " + to.Name, &transfer{queue: queue.Name(), to: to}}
}

// OfferLeadership briefly tries to make a node a queue's leader. Only a look at the queue tells whether it worked.
func OfferLeadership(ctx context.Context, vhost, queue string, to *cluster.Node) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = (&transfer{queue: queue, to: to}).Inject(ctx, &Stage{VHost: vhost})
}

type transfer struct {
	queue    string
	from, to *cluster.Node
}

// Inject may have to ask more than once: a stream elects the preferred node only if its log is the longest just then.
func (t *transfer) Inject(ctx context.Context, stage *Stage) error {
	return await.Until(ctx, time.Minute, "the broker to elect "+t.to.Name, func(ctx context.Context) error {
		return t.to.Eval(ctx, nil, transferLeadership, stage.VHost, t.queue, t.to.ErlangName())
	})
}

func (t *transfer) Evidence(ctx context.Context, stage *Stage) (string, error) {
	leader, _, err := stage.Cluster.Queues(ctx, stage.VHost).Leader(t.queue)
	if err != nil {
		return "", err
	}
	if leader != t.to {
		t.from = leader
		return "", Absent("%s leads", leader)
	}
	if t.from == nil {
		return leader.Name + " leads", nil
	}
	return fmt.Sprintf("the leader was %s and is %s", t.from, leader), nil
}

func (t *transfer) Heal(context.Context, *Stage) error { return nil }
