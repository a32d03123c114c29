package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/config"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
)

// QueueType says how a queue is stored and replicated.
type QueueType string

// The queue types. All are durable, and all but Classic have a replica on every node.
const (
	Classic  QueueType = "classic"
	Mirrored QueueType = "mirrored"
	Quorum   QueueType = "quorum"
	Stream   QueueType = "stream"
)

// settleTime is how old a queue must be before a fault may meet it. A quorum queue that is killed
// younger can come back empty, because its name is not yet on disk: see docs/findings.md.
const settleTime = 2 * time.Second

// Queue is a queue in the scenario's virtual host.
type Queue struct {
	run        *Run
	name       string
	kind       QueueType
	arguments  map[string]any
	policy     map[string]any
	policyName string
	home       *cluster.Node
	// rules is the queue's line in the history, which is written when the queue has been drained.
	rules    history.Event
	settled  time.Time
	leader   *cluster.Node
	loaded   bool
	complete bool
	// What the queue had seen when the last fault was healed.
	confirmsAtHeal, deliveriesAtHeal int
}

// QueueOption changes a queue before it is declared.
type QueueOption func(*Queue)

// Argument adds a declaration argument, such as x-delivery-limit.
func Argument(key string, value any) QueueOption { return func(q *Queue) { q.arguments[key] = value } }

// Policy adds a key to the queue's policy. For a Mirrored queue that is `ha-all`.
func Policy(key string, value any) QueueOption { return func(q *Queue) { q.policy[key] = value } }

// On declares the queue through a node, which then leads it. The default is `rabbit`.
func On(node *cluster.Node) QueueOption { return func(q *Queue) { q.home = node } }

// Queue declares a queue, and waits until all its replicas are up.
func (r *Run) Queue(name string, kind QueueType, options ...QueueOption) *Queue {
	ginkgo.GinkgoHelper()
	q := &Queue{run: r, name: name, kind: kind, arguments: map[string]any{}, policy: map[string]any{}, home: r.cluster.Nodes[0]}
	q.rules = history.Event{Type: history.Queue, Queue: name, Replicas: 1, MayRepeat: kind == Stream}
	if kind != Classic && !r.setup.Separate {
		q.rules.Replicas = len(r.cluster.Nodes)
	}
	for _, option := range options {
		option(q)
	}
	r.queues = append(r.queues, q)
	r.do("declaring "+name, q.declare)
	q.settled = time.Now().Add(settleTime)
	q.noteLeader(q.home)
	if r.setup.OwnDisks {
		// A power cut is about messages, so the declaration itself must be on disk before there are any.
		r.awaitSettled()
		r.do("syncing the disks", r.cluster.SyncDisks)
	}
	return q
}

// Name is the queue's name on the broker.
func (q *Queue) Name() string { return q.name }

func (q *Queue) declare(ctx context.Context) error {
	settings := rabbithole.QueueSettings{Type: string(q.kind), Durable: true, Arguments: q.arguments}
	if q.kind == Mirrored {
		settings.Type = string(Classic)
	}
	err := q.home.Manage(ctx, "declaring "+q.name, func(api *rabbithole.Client) (*http.Response, error) {
		return api.DeclareQueue(q.run.vhost, q.name, settings)
	})
	switch {
	case err != nil:
		return err
	case q.kind == Mirrored:
		return q.mirror(ctx)
	case len(q.policy) > 0:
		err = q.putPolicy(ctx, rabbithole.Policy{Name: q.name, Pattern: "^" + regexp.QuoteMeta(q.name) + "$", ApplyTo: "queues", Priority: 1})
	}
	return errors.Join(err, q.awaitReplicas(ctx, q.rules.Replicas))
}

// mirror adds the mirrors one by one. The eldest is the one that is promoted, so this fixes which it is.
func (q *Queue) mirror(ctx context.Context) error {
	var policy rabbithole.Policy
	if err := json.Unmarshal(config.MirrorOnAllNodes, &policy); err != nil {
		return err
	}
	all := policy.Definition["ha-params"].([]any)
	first := min(2, q.rules.Replicas)
	if slices.ContainsFunc(q.run.queues, func(other *Queue) bool { return other != q && other.kind == Mirrored }) {
		first = q.rules.Replicas // the policy is shared, and must not shrink
	}
	for replicas := first; replicas <= q.rules.Replicas; replicas++ {
		policy.Definition["ha-params"] = all[:replicas]
		if err := q.putPolicy(ctx, policy); err != nil {
			return fmt.Errorf("%w (mirrored queues need harness.Mirroring)", err)
		}
		if err := q.awaitReplicas(ctx, replicas); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) putPolicy(ctx context.Context, policy rabbithole.Policy) error {
	definition := rabbithole.PolicyDefinition{}
	maps.Copy(definition, policy.Definition)
	maps.Copy(definition, q.policy)
	policy.Definition, q.policyName = definition, policy.Name
	return q.home.Manage(ctx, "setting the policy "+policy.Name, func(api *rabbithole.Client) (*http.Response, error) {
		return api.PutPolicy(q.run.vhost, policy.Name, policy)
	})
}

func (q *Queue) awaitReplicas(ctx context.Context, replicas int) error {
	if replicas == 1 {
		return nil
	}
	_, err := q.run.cluster.AwaitSynced(ctx, q.run.vhost, waitLimit, map[string]int{q.name: replicas})
	return err
}

func (r *Run) awaitSettled() {
	ginkgo.GinkgoHelper()
	r.Await("new queues to settle", func(context.Context) error {
		for _, q := range r.queues {
			if time.Now().Before(q.settled) {
				return fmt.Errorf("%s is younger than %s", q.name, settleTime)
			}
		}
		return nil
	})
}

func (r *Run) queueNamed(name string) *Queue {
	for _, q := range r.queues {
		if q.name == name {
			return q
		}
	}
	return nil
}
