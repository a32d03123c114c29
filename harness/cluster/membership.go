package cluster

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
)

const addReplica = `% add a replica on this node
[VHost, Name] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
ok = case amqqueue:get_type(Q) of
    rabbit_quorum_queue -> rabbit_quorum_queue:add_member(VHost, Name, node(), 10000);
    rabbit_stream_queue ->
        ok = rabbit_stream_queue:add_replica(VHost, Name, node()),
        % That is also the answer while an old replica here is still being deleted, and then none is added.
        {ok, Members} = rabbit_stream_coordinator:members(maps:get(name, amqqueue:get_type_state(Q))),
        true = is_process_alive(element(1, maps:get(node(), Members))),
        ok
end`

// LivePeer is another node of the same broker that is up.
func (n *Node) LivePeer() (*Node, error) {
	for _, peer := range n.Peers() {
		if peer.Up() && !n.cluster.Spec.Separate {
			return peer, nil
		}
	}
	return nil, fmt.Errorf("%s has no peer that is up", n.Name)
}

// Forget removes a node that is down from its cluster, with its replicas, and notes which those were.
func (n *Node) Forget(ctx context.Context) error {
	if len(n.members()) == 1 {
		return nil
	}
	peer, err := n.LivePeer()
	if err != nil {
		return err
	}
	const replicated = `% the queues with a replica on a node
	[[VHost, Name] || Q <- rabbit_amqqueue:list(), {resource, VHost, _, Name} <- [amqqueue:get_name(Q)],
	                  Nodes <- [maps:get(nodes, amqqueue:get_type_state(Q), [])], % a map from 4.3
	                  lists:member(binary_to_atom(hd(Args)), if is_map(Nodes) -> maps:keys(Nodes); true -> Nodes end)]`
	if err := peer.Eval(ctx, &n.lostReplicas, replicated, n.ErlangName()); err != nil {
		return err
	}
	_, err = peer.Run(ctx, "rabbitmqctl", "forget_cluster_node", n.ErlangName())
	return err
}

// Rejoin boots a forgotten, blank node, and gives it back the replicas that it had. A node
// without peers has lost the virtual host too.
func (n *Node) Rejoin(ctx context.Context, vhost string) error {
	if err := n.Start(ctx); err != nil {
		return err
	}
	if len(n.members()) == 1 {
		return n.cluster.AddVHost(ctx, vhost)
	}
	var adding errgroup.Group
	adding.SetLimit(8) // each spends most of its time waiting
	for _, queue := range n.lostReplicas {
		adding.Go(func() error { return n.AddReplica(ctx, queue[0], queue[1]) })
	}
	return adding.Wait()
}

// AddReplica puts an empty replica of a quorum queue or a stream on this node. A queue takes one
// change of membership at a time, and refuses others meanwhile.
func (n *Node) AddReplica(ctx context.Context, vhost, queue string) error {
	return await.Until(ctx, time.Minute, "a new replica of "+queue+" on "+n.Name, func(ctx context.Context) error {
		return n.Eval(ctx, nil, addReplica, vhost, queue)
	})
}
