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
	"github.com/stoat-harness/stoat/harness/topology"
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

// SettleTime is how old a queue must be before a fault may meet it. A quorum queue that is killed
// younger can come back empty, because its name is not yet on disk: see docs/upstream.md.
const SettleTime = 2 * time.Second

// Queue is a queue in the scenario's virtual host.
type Queue struct {
	run        *Run
	name       string
	kind       QueueType
	arguments  map[string]any
	policy     map[string]any
	policyName string
	home       *cluster.Node
	// young is set for a queue that need not settle.
	young bool
	// imported is set for a queue that came with definitions.
	imported bool
	// rules is the queue's line in the history, which is written when the queue has been drained.
	rules    history.Event
	settled  time.Time
	leader   *cluster.Node
	loaded   bool
	complete bool
	// strandingExcuse is why a standstill is noted and not held against the scenario.
	strandingExcuse string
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

// Young lets a fault meet the queue straight after its declaration. Nothing waits for the queue's replicas or for it
// to settle, and for its first two seconds no fault waits for a backlog: give it a small one with Backlog.
func Young(q *Queue) { q.young = true }

func (q *Queue) awaitsItsFault() bool { return q.young && time.Now().Before(q.settled) }

// Queue declares a queue, and waits until all its replicas are up.
func (r *Run) Queue(name string, kind QueueType, options ...QueueOption) *Queue {
	ginkgo.GinkgoHelper()
	q := &Queue{run: r, name: name, kind: kind, arguments: map[string]any{}, policy: map[string]any{}, home: r.cluster.Nodes[0]}
	for _, option := range options {
		option(q)
	}
	if q.young && len(r.streamingPublishers()) > 0 {
		// The fault will not wait, so the other queues settle and get their backlog now.
		r.tally.setReserving(true)
		r.awaitSettled()
		r.awaitSomethingToLose()
		r.tally.hurry(0)
	}
	definitions, err := q.definitions()
	r.must(err)
	r.plan.add(definitions)
	r.register(q)
	r.do("declaring "+name, q.declare)
	q.noteLeader(q.home)
	r.letSettle(q)
	return q
}

// QueueNamed is a queue that has been declared.
func (r *Run) QueueNamed(name string) *Queue {
	ginkgo.GinkgoHelper()
	q := r.queueNamed(name)
	if q == nil {
		r.must(fmt.Errorf("no queue named %q has been declared", name))
	}
	return q
}

// Queues lists the queues that have been declared.
func (r *Run) Queues() []*Queue { return slices.Clone(r.queues) }

// register adds a queue that the plan has.
func (r *Run) register(q *Queue) {
	ginkgo.GinkgoHelper()
	if r.queueNamed(q.name) != nil {
		r.must(fmt.Errorf("the queue %q is declared twice", q.name))
	}
	q.rules = history.Event{Type: history.Queue, Queue: q.name, Replicas: q.Settings().Replicas}
	r.queues = append(r.queues, q)
}

func (r *Run) letSettle(queues ...*Queue) {
	ginkgo.GinkgoHelper()
	for _, q := range queues {
		q.settled = time.Now().Add(SettleTime)
	}
	if r.setup.OwnDisks && !slices.ContainsFunc(queues, (*Queue).awaitsItsFault) {
		// A power cut is about messages, so the declaration itself must be on disk before there are any.
		r.awaitSettled()
		r.do("syncing the disks", r.cluster.SyncDisks)
	}
}

// Name is the queue's name on the broker.
func (q *Queue) Name() string { return q.name }

// definitions are the queue and its policy, as the model needs them.
func (q *Queue) definitions() (topology.Definitions, error) {
	definitions := topology.In(q.run.vhost).Queue(q.name, q.brokerType(), q.arguments).Definitions()
	policy := topology.Policy{Name: q.name, Pattern: "^" + regexp.QuoteMeta(q.name) + "$", ApplyTo: "queues", Priority: 1, Definition: topology.Arguments{}}
	if q.kind == Mirrored {
		policy = topology.Policy{}
		if err := json.Unmarshal(config.MirrorOnAllNodes, &policy); err != nil {
			return definitions, err
		}
	}
	if maps.Copy(policy.Definition, q.policy); len(policy.Definition) > 0 {
		policy.Vhost, q.policyName = q.run.vhost, policy.Name
		definitions.Policies = append(definitions.Policies, policy)
	}
	return definitions, nil
}

func (q *Queue) brokerType() topology.QueueType {
	if q.kind == Mirrored {
		return topology.Classic
	}
	return topology.QueueType(q.kind)
}

func (q *Queue) declare(ctx context.Context) error {
	if q.imported {
		return Import(ctx, q.home, q.run.plan.about(q.name))
	}
	definitions, err := q.definitions()
	if err != nil {
		return err
	}
	err = q.home.Manage(ctx, "declaring "+q.name, func(api *rabbithole.Client) (*http.Response, error) {
		return api.DeclareQueue(q.run.vhost, q.name, rabbithole.QueueSettings{Type: string(q.brokerType()), Durable: true, Arguments: q.arguments})
	})
	switch {
	case err != nil:
		return err
	case q.kind == Mirrored:
		return q.mirror(ctx, definitions.Policies[0])
	case len(definitions.Policies) > 0:
		err = q.putPolicy(ctx, definitions.Policies[0])
	}
	if q.young {
		return err
	}
	return errors.Join(err, q.awaitReplicas(ctx, q.rules.Replicas))
}

// mirror adds the mirrors one by one. The eldest is the one that is promoted, so this fixes which it is.
func (q *Queue) mirror(ctx context.Context, policy topology.Policy) error {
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

func (q *Queue) putPolicy(ctx context.Context, policy topology.Policy) error {
	return q.home.Manage(ctx, "setting the policy "+policy.Name, func(api *rabbithole.Client) (*http.Response, error) {
		return api.PutPolicy(q.run.vhost, policy.Name, rabbithole.Policy{
			Pattern: policy.Pattern, ApplyTo: policy.ApplyTo, Priority: policy.Priority, Definition: rabbithole.PolicyDefinition(policy.Definition),
		})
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
			if !q.young && time.Now().Before(q.settled) {
				return fmt.Errorf("%s is younger than %s", q.name, SettleTime)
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
