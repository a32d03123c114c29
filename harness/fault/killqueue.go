package fault

import (
	"context"
	"fmt"

	"github.com/stoat-harness/stoat/harness/cluster"
)

const leadingProcess = `% the process that leads a queue
[VHost, Name] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
Pid = case amqqueue:get_pid(Q) of {Registered, _} -> whereis(Registered); Own -> Own end,
list_to_binary(pid_to_list(Pid))`

// KillQueue kills the Erlang process that leads a queue, and leaves its node running. The broker's
// own supervisors are the cure.
func KillQueue(queue Queue) Fault {
	return Fault{"kill-queue", queue.Name(), &killQueue{queue: queue.Name()}}
}

type killQueue struct {
	queue string
	node  *cluster.Node
	pid   string
}

func (k *killQueue) Inject(ctx context.Context, _ *Stage) error {
	if k.node == nil {
		return fmt.Errorf("%s has no leader to kill", k.queue)
	}
	return k.node.Eval(ctx, nil, `exit(list_to_pid(binary_to_list(hd(Args))), kill)`, k.pid)
}

func (k *killQueue) Evidence(ctx context.Context, stage *Stage) (string, error) {
	if k.node == nil {
		leader, _, err := stage.Cluster.Queues(ctx, stage.VHost).Leader(k.queue)
		if err != nil {
			return "", err
		}
		if err := leader.Eval(ctx, &k.pid, leadingProcess, stage.VHost, k.queue); err != nil {
			return "", err
		}
		k.node = leader
	}
	var alive bool
	if err := k.node.Eval(ctx, &alive, `is_process_alive(list_to_pid(binary_to_list(hd(Args))))`, k.pid); err != nil {
		return "", err
	} else if alive {
		return "", Absent("the process %s on %s lives", k.pid, k.node)
	}
	return fmt.Sprintf("its leading process %s on %s is dead", k.pid, k.node), nil
}

func (k *killQueue) Heal(context.Context, *Stage) error { return nil }
