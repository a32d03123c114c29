package lint

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/topology"
)

func (r *review) checkQueues() {
	for _, q := range r.Queues {
		queue := name{q.Vhost, q.Name}
		s, err := r.model.Settings(q.Vhost, q.Name, r.broker)
		if err != nil {
			r.add(q.Place, Finding{Rule: Unchecked, Fix: "mend the policy"}, "the settings of queue %v are not known: %q", queue, err)
			continue
		}
		r.settings[queue] = s
		// Federation declares these for itself, so there is nothing here that a user could change.
		if q.Arguments.Text("x-internal-purpose") != "" {
			continue
		}
		if len(s.TiedPolicies) > 0 {
			r.add(q.Place, Finding{Rule: TiedPolicies, Fix: "merge them, or give them different priorities"},
				"policies %s match queue %v with one priority, and the broker applies only one", list(append([]string{s.Policy.Name}, s.TiedPolicies...)), queue)
		}
		r.checkSurvival(q, queue, s)
		r.checkArguments(q, queue, s)
		r.checkDeadLettering(q, queue, s)
	}
}

func (r *review) checkSurvival(q topology.Queue, queue name, s topology.Settings) {
	if !q.Durable {
		r.add(q.Place, Finding{Rule: TransientQueue, Control: controlTransient, Fix: `set "durable": true, and publish persistent messages`},
			"queue %v is not durable: a restart deletes it with its messages", queue)
	}
	if q.AutoDelete {
		r.add(q.Place, Finding{Rule: SelfDeletingQueue, Fix: `set "auto_delete": false`},
			"queue %v is deleted, with its messages, when its last consumer's connection drops", queue)
	} else if s.Expires != nil && (s.MessageTTL == nil || *s.MessageTTL >= *s.Expires) {
		r.add(q.Place, Finding{Rule: SelfDeletingQueue, Fix: "remove x-expires or the policy's expires"},
			"queue %v is deleted, with its messages, after %d ms without a consumer", queue, *s.Expires)
	}
	if s.Replicas > 1 || !slices.Contains([]topology.QueueType{topology.Classic, topology.Quorum, topology.Stream}, s.Type) {
		return
	}
	fix := `declare it with "x-queue-type": "quorum"`
	if s.Type != topology.Classic || s.Mirrored {
		fix = "give it three replicas"
	}
	r.add(q.Place, Finding{Rule: UnreplicatedQueue, Control: controlUnreplicated, Fix: fix},
		"queue %v has one copy: it is away while its node is down, and lost with that node's disk", queue)
}

func (r *review) checkArguments(q topology.Queue, queue name, s topology.Settings) {
	foreign, known := map[topology.QueueType][]string{
		topology.Classic: {"x-delivery-limit", "x-dead-letter-strategy", "x-quorum-initial-group-size", "x-max-age"},
		topology.Quorum:  {"x-max-priority", "x-queue-mode", "x-max-age"},
		topology.Stream:  {"x-max-priority", "x-delivery-limit", "x-dead-letter-exchange", "x-message-ttl", "x-max-length", "x-expires", "x-overflow"},
	}[s.Type]
	if !known {
		r.add(q.Place, Finding{Rule: InvalidArgument, Fix: "use quorum, stream or classic"}, "queue %v has the unknown type %q", queue, s.Type)
	} else if s.Type != topology.Classic && (!q.Durable || q.AutoDelete) {
		r.add(q.Place, Finding{Rule: InvalidArgument, Fix: `set "durable": true and "auto_delete": false`},
			"the broker refuses %s queue %v, which must be durable and not auto-delete", s.Type, queue)
	}
	if foreign = slices.DeleteFunc(foreign, func(key string) bool { return q.Arguments[key] == nil }); len(foreign) > 0 {
		r.add(q.Place, Finding{Rule: InvalidArgument, Fix: "remove that, or change the queue's type"},
			"queue %v has %s, which a %s queue does not support", queue, list(foreign), s.Type)
	}
	for _, key := range []string{"x-message-ttl", "x-expires", "x-max-length", "x-max-length-bytes", "x-delivery-limit", "x-max-priority"} {
		if q.Arguments[key] != nil && q.Arguments.Int(key) == nil {
			r.add(q.Place, Finding{Rule: InvalidArgument, Fix: "write it without quotes or a decimal point"}, "%s of queue %v is not a whole number", key, queue)
		}
	}
}
