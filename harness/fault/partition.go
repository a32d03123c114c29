package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// usesKhepri also works before 3.13, which has no such module.
const usesKhepri = `((catch rabbit_khepri:is_enabled()) =:= true)`

const stillReacts = `% whether the node has yet to pause, or its monitor to catch up with the peers that it has lost
lists:keymember(rabbit, 1, application:which_applications(2000)) andalso not ` + usesKhepri + ` andalso
case application:get_env(rabbit, cluster_partition_handling) of
    {ok, pause_minority} -> nodes() =:= [];
    _ -> lists:any(fun(_) ->
        timer:sleep(20), % it rests for a moment between its steps
        (catch sys:statistics(rabbit_node_monitor, get, 200)) =/= {ok, no_statistics}
    end, lists:seq(1, 5))
end`

const staysSplit = `% whether the node is in a partition that the broker will not heal
application:get_env(rabbit, cluster_partition_handling) =/= {ok, autoheal} andalso rabbit:is_running()
    andalso rabbit_node_monitor:partitions() =/= []`

// partition drops everything on some links, until the nodes themselves have noticed.
type partition struct {
	firewall
	// losers are the nodes that give up their side's history if the broker will not choose.
	losers []*cluster.Node
	// brief has it heal before the nodes have acted on it.
	brief bool
}

func (p partition) Evidence(ctx context.Context, stage *Stage) (string, error) {
	views, err := fromEach(ctx, p.links.live().nodes(), p.noticed)
	if err != nil {
		return "", err
	}
	dropped, err := p.firewall.Evidence(ctx, stage)
	return dropped + "; " + views, err
}

// noticed succeeds once a node has given up on the peers that it cannot hear.
func (p partition) noticed(node *cluster.Node, ctx context.Context) (string, error) {
	var sees []string
	if err := node.Eval(ctx, &sees, `nodes()`); err != nil {
		return "", err
	}
	if slices.ContainsFunc(p.links[node], func(peer *cluster.Node) bool { return slices.Contains(sees, peer.ErlangName()) }) {
		return "", Absent("%s still sees %v", node, sees)
	}
	return fmt.Sprint("sees ", sees), nil
}

// awaitReaction lets the nodes act on what they have noticed. If they meet again sooner, Mnesia can
// stay split: a minority never pauses, and autoheal restarts too few nodes or aborts.
func (p partition) awaitReaction(ctx context.Context) error {
	return await.Until(ctx, time.Minute, "the nodes to act on the partition", func(ctx context.Context) error {
		return cluster.Each(ctx, p.links.live().bothWays().nodes(), func(node *cluster.Node, ctx context.Context) error {
			var reacts bool
			err := node.Eval(ctx, &reacts, stillReacts)
			if err == nil && reacts {
				err = fmt.Errorf("%s has not paused, or its node monitor is busy", node)
			}
			return err
		})
	})
}

func (p partition) lift(ctx context.Context, stage *Stage) error {
	lift := func() error { return p.firewall.Heal(ctx, stage) }
	if p.brief {
		return lift()
	}
	return errors.Join(p.awaitReaction(ctx), allAtOnce(ctx, stage, lift))
}

func (p partition) Heal(ctx context.Context, stage *Stage) error {
	if err := p.lift(ctx, stage); err != nil {
		return err
	}
	if len(stage.Cluster.Up()) < len(stage.Cluster.Nodes) {
		return nil // another fault keeps the nodes from meeting
	}
	return await.Until(ctx, 2*time.Minute, "the nodes to meet again", func(ctx context.Context) error {
		if err := p.restartLosersIfSplit(ctx, stage); err != nil {
			return err
		}
		return cluster.Each(ctx, p.links.nodes(), p.reunited)
	})
}

// restartLosersIfSplit does what an operator must. Mnesia stays split until all of the losing side has been down at once.
func (p partition) restartLosersIfSplit(ctx context.Context, stage *Stage) error {
	var split atomic.Bool
	err := cluster.Each(ctx, stage.Cluster.Nodes, func(node *cluster.Node, ctx context.Context) error {
		var says bool
		err := node.Eval(ctx, &says, staysSplit)
		split.CompareAndSwap(false, says)
		return err
	})
	if err != nil || !split.Load() {
		return err
	}
	stage.note("the cluster stayed split, so RabbitMQ was restarted on " + names(p.losers))
	for _, step := range []string{`ok = rabbit:stop()`, `ok = rabbit:start()`} {
		for _, loser := range p.losers {
			if err := loser.Eval(ctx, nil, step); err != nil {
				return await.Hopeless(err)
			}
		}
	}
	return nil
}

func (p partition) reunited(node *cluster.Node, ctx context.Context) error {
	view, err := node.View(ctx)
	for _, peer := range p.links[node] {
		if err == nil && (!slices.Contains(view.Running, peer.ErlangName()) || slices.Contains(view.Partitioned, peer.ErlangName())) {
			err = fmt.Errorf("%s sees %v running, and is partitioned from %v", node, view.Running, view.Partitioned)
		}
	}
	return err
}
