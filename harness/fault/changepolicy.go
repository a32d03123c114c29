package fault

import (
	"context"
	"fmt"
	"net/http"
	"regexp"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/stoat-harness/stoat/harness/cluster"
)

const policyInForce = `% the policy that a queue follows
[VHost, Name] = Args,
{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(VHost, queue, Name)),
iolist_to_binary(io_lib:format("~ts", [rabbit_policy:name(Q)]))`

// ChangePolicy puts a queue under a new policy that outranks its own. It heals by deleting that policy.
func ChangePolicy(queue Queue, definition map[string]any) Fault {
	return Fault{"change-policy", queue.Name(), &changePolicy{queue: queue.Name(), definition: definition}}
}

type changePolicy struct {
	queue      string
	definition map[string]any
}

func (c *changePolicy) Inject(ctx context.Context, stage *Stage) error {
	policy := rabbithole.Policy{Pattern: "^" + regexp.QuoteMeta(c.queue) + "$", ApplyTo: "queues", Priority: 1000, Definition: c.definition}
	return stage.Cluster.Manage(ctx, "changing the policy of "+c.queue, func(api *rabbithole.Client) (*http.Response, error) {
		return api.PutPolicy(stage.VHost, stage.ID, policy)
	})
}

func (c *changePolicy) Evidence(ctx context.Context, stage *Stage) (string, error) {
	_, err := fromEach(ctx, stage.Cluster.Up(), func(node *cluster.Node, ctx context.Context) (policy string, err error) {
		if err = node.Eval(ctx, &policy, policyInForce, stage.VHost, c.queue); err == nil && policy != stage.ID {
			err = Absent("on %s the queue's policy is %q", node, policy)
		}
		return policy, err
	})
	return fmt.Sprintf("every node shows the queue under the new policy %v", c.definition), err
}

func (c *changePolicy) Heal(ctx context.Context, stage *Stage) error {
	return stage.Cluster.Manage(ctx, "restoring the policy of "+c.queue, func(api *rabbithole.Client) (*http.Response, error) {
		return api.DeletePolicy(stage.VHost, stage.ID)
	})
}
