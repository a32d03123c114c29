package fault

import (
	"context"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/cluster"
)

const removeMember = `% remove a queue's replica
[VHost, Name, Node] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
ok = case amqqueue:get_type(Q) of
    rabbit_quorum_queue -> rabbit_quorum_queue:delete_member(VHost, Name, binary_to_atom(Node));
    rabbit_stream_queue -> rabbit_stream_queue:delete_replica(VHost, Name, binary_to_atom(Node))
end`

// RemoveReplica deletes a quorum queue's or a stream's replica from a node. It heals by adding an empty one.
func RemoveReplica(queue Queue, node *cluster.Node) Fault {
	return Fault{"remove-replica", queue.Name() + " on " + node.Name, &removeReplica{queue: queue.Name(), node: node}}
}

type removeReplica struct {
	queue  string
	node   *cluster.Node
	before []string
}

func (r *removeReplica) Inject(ctx context.Context, stage *Stage) error {
	return r.node.Eval(ctx, nil, removeMember, stage.VHost, r.queue, r.node.ErlangName())
}

func (r *removeReplica) Evidence(ctx context.Context, stage *Stage) (string, error) {
	_, view, err := stage.Cluster.Queues(ctx, stage.VHost).Leader(r.queue)
	if err != nil {
		return "", err
	}
	if slices.Contains(view.Members, r.node.ErlangName()) {
		r.before = view.Members
		return "", Absent("the replicas are still on %v", view.Members)
	}
	return fmt.Sprintf("the replicas were on %v and are on %v", r.before, view.Members), nil
}

func (r *removeReplica) Heal(ctx context.Context, stage *Stage) error {
	return r.node.AddReplica(ctx, stage.VHost, r.queue)
}
