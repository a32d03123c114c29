package fault

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

const holdAutoheal = `% hold the node monitor, if it would autoheal
application:get_env(rabbit, cluster_partition_handling) =:= {ok, autoheal} andalso rabbit:is_running()
    andalso not ` + usesKhepri + ` andalso begin
    catch sys:suspend(rabbit_node_monitor), % one that is too busy to answer is suspended later
    true
end`

const unreported = `% connect to the parted nodes, and list those of which Mnesia has not told the node monitor
Parted = mnesia:system_info(db_nodes) -- mnesia:system_info(running_db_nodes),
[net_kernel:connect_node(Node) || Node <- Parted],
{messages, Waiting} = process_info(whereis(rabbit_node_monitor), messages),
Parted -- [Node || {mnesia_system_event, {inconsistent_database, _, Node}} <- Waiting]`

// allAtOnce has autoheal learn of all the links that mend restores together. It decides at the first that it
// hears of, so a few milliseconds between two can pick the wrong side and leave the cluster split: see docs/upstream.md.
func allAtOnce(ctx context.Context, stage *Stage, mend func() error) (err error) {
	// A monitor that stayed held would stop its node, so neither step ends with the scenario.
	lasting := func() (context.Context, func()) { return context.WithTimeout(context.WithoutCancel(ctx), time.Minute) }
	holding, cancel := lasting()
	defer cancel()
	var mu sync.Mutex
	var held []*cluster.Node
	_ = cluster.Each(holding, stage.Cluster.Up(), func(node *cluster.Node, ctx context.Context) error {
		var holds bool
		if node.Eval(ctx, &holds, holdAutoheal) == nil && holds { // a node that is booting refuses
			mu.Lock()
			defer mu.Unlock()
			held = append(held, node)
		}
		return nil
	})
	defer func() {
		releasing, cancel := lasting()
		defer cancel()
		for _, node := range held {
			err = errors.Join(err, node.Eval(releasing, nil, `sys:resume(rabbit_node_monitor, 30000)`))
		}
	}()
	if err := mend(); err != nil || len(held) == 0 {
		return err
	}
	stage.note("autoheal was held until all links were back; on a real network it can decide too early, and leave the cluster split")
	// Another fault may keep some nodes apart, so this wait decides nothing.
	_ = await.Until(ctx, 10*time.Second, "Mnesia to report the split", func(ctx context.Context) error {
		return cluster.Each(ctx, held, func(node *cluster.Node, ctx context.Context) error {
			var missing []string
			if err := node.Eval(ctx, &missing, unreported); err != nil || len(missing) == 0 {
				return err
			}
			return fmt.Errorf("%s has no report of %v", node, missing)
		})
	})
	return nil
}
