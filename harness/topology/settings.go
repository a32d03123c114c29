package topology

import (
	"cmp"
	"errors"
	"fmt"
)

// QueueType is a value of x-queue-type.
type QueueType string

// The queue types.
const (
	Classic QueueType = "classic"
	Quorum  QueueType = "quorum"
	Stream  QueueType = "stream"
)

// The values of Settings.Overflow.
const (
	DropHead         = "drop-head"
	RejectPublish    = "reject-publish"
	RejectPublishDLX = "reject-publish-dlx"
)

const (
	defaultQuorumMembers = 3
	defaultDeliveryLimit = 20 // from 4.0
)

// Broker is what a queue's settings depend on beyond the definitions.
type Broker struct {
	Major            int       // 3 or 4
	Nodes            int       // the size of the cluster
	DefaultQueueType QueueType // default_queue_type in rabbitmq.conf, if set
}

// Settings is what a queue's arguments, policy and operator policy add up to. A nil limit is not set.
type Settings struct {
	Type         QueueType
	Policy       *Policy  // the one that applies
	TiedPolicies []string // others of the same priority, any of which the broker may apply in its place

	Replicas            int
	Mirrored            bool
	ManualSync          bool   // a new mirror does not fetch the backlog
	PromoteUnsynced     bool   // a mirror without the backlog may take over when the leader fails
	MessageTTL, Expires *int64 // milliseconds

	MaxLength, MaxLengthBytes *int64
	MaxAge                    string // a stream's retention, such as "7D"
	Overflow                  string
	DeliveryLimit             *int64
	DeliveryLimitIsDefault    bool
	DeadLetter                *DeadLetter

	MaxPriority          int  // of a classic queue
	ByPriority           bool // a message with a higher priority may overtake
	SingleActiveConsumer bool
}

// DeadLetter says where a queue sends what is rejected, expired or dropped.
type DeadLetter struct {
	Exchange         string
	Key              *string // nil keeps the message's own keys
	WantsAtLeastOnce bool
	AtLeastOnce      bool // it is wanted, and the queue's type and overflow allow it
}

// Redirect is a message as it is published again by dead-lettering.
func (d DeadLetter) Redirect(message Message) Message {
	message.Exchange = d.Exchange
	if d.Key != nil {
		message.Key, message.Headers = *d.Key, merged([]Arguments{message.Headers})
		delete(message.Headers, "CC")
		delete(message.Headers, "BCC")
	}
	return message
}

// Settings works out a queue's effective settings on a broker.
func (m *Model) Settings(vhost, name string, broker Broker) (Settings, error) {
	v := m.vhost(vhost)
	q := v.queues[name]
	if q == nil {
		return Settings{}, fmt.Errorf("%w: %q in virtual host %q", ErrNoQueue, name, vhost)
	}
	s := Settings{Type: q.typeUnder(cmp.Or(v.defaultType, broker.DefaultQueueType))}
	applies := func(p *Policy) bool { return p.appliesTo(s.Type, broker.Major) }
	policies, err := v.policies.winners(name, applies)
	operators, operatorErr := v.operatorPolicies.winners(name, applies)
	if err := errors.Join(err, operatorErr); err != nil {
		return Settings{}, err
	}
	from := layers{arguments: q.Arguments}
	if len(policies) > 0 {
		s.Policy, from.policy = policies[0], policies[0].Definition
		for _, tied := range policies[1:] {
			s.TiedPolicies = append(s.TiedPolicies, tied.Name)
		}
	}
	if len(operators) > 0 {
		from.operator = operators[0].Definition
	}
	s.readReplication(from, broker, q.Exclusive)
	s.readLimits(from, broker)
	return s, nil
}

func (q Queue) typeUnder(defaultType QueueType) QueueType {
	if !q.Durable || q.AutoDelete || q.Exclusive {
		defaultType = Classic
	}
	named, _ := plainValue(q.Arguments["x-queue-type"]).(string)
	if named == "undefined" {
		named = ""
	}
	return cmp.Or(QueueType(named), defaultType, Classic)
}

// layers are the three places that a setting can come from.
type layers struct {
	arguments, policy, operator Arguments
}

// lowest is how the broker merges limits. A negative one, which means none, loses to any other.
func (l layers) lowest(key string) (lowest *int64) {
	for _, limit := range []*int64{l.arguments.Int("x-" + key), l.policy.Int(key), l.operator.Int(key)} {
		if limit != nil && (lowest == nil || uint64(*limit) < uint64(*lowest)) {
			lowest = limit
		}
	}
	return lowest
}

func (l layers) fromPolicies(key string) string {
	return cmp.Or(l.operator.Text(key), l.policy.Text(key))
}

func (l layers) argumentFirst(key string) *string {
	for _, value := range []any{l.arguments["x-"+key], l.operator[key], l.policy[key]} {
		if text, ok := value.(string); ok {
			return &text
		}
	}
	return nil
}

func (s *Settings) readReplication(from layers, broker Broker, exclusive bool) {
	nodes, wanted := int64(max(broker.Nodes, 1)), int64(1)
	switch {
	case s.Type == Quorum:
		wanted = valueOr(from.arguments.Int("x-quorum-initial-group-size"), defaultQuorumMembers)
	case s.Type == Stream:
		wanted = valueOr(cmp.Or(from.policy.Int("initial-cluster-size"), from.arguments.Int("x-initial-cluster-size")), nodes)
	case broker.Major < 4 && !exclusive && from.fromPolicies("ha-mode") != "":
		wanted = max(mirrors(from.policy, nodes), mirrors(from.operator, nodes))
		s.Mirrored = true
		s.ManualSync = from.fromPolicies("ha-sync-mode") != "automatic"
		s.PromoteUnsynced = from.fromPolicies("ha-promote-on-failure") != "when-synced"
	}
	s.Replicas = int(max(min(wanted, nodes), 1))
}

func mirrors(definition Arguments, nodes int64) int64 {
	switch definition.Text("ha-mode") {
	case "all":
		return nodes
	case "exactly":
		return valueOr(definition.Int("ha-params"), 1)
	default:
		return int64(len(asList(definition["ha-params"])))
	}
}

func (s *Settings) readLimits(from layers, broker Broker) {
	s.MaxLengthBytes, s.Overflow = from.lowest("max-length-bytes"), DropHead
	if s.Type == Stream {
		s.MaxAge = cmp.Or(from.fromPolicies("max-age"), from.arguments.Text("x-max-age"))
		return
	}
	s.MessageTTL, s.Expires, s.MaxLength = from.lowest("message-ttl"), from.lowest("expires"), from.lowest("max-length")
	s.SingleActiveConsumer = from.arguments["x-single-active-consumer"] == true
	s.Overflow = valueOr(from.argumentFirst("overflow"), DropHead)
	if s.Type == Quorum {
		s.readQuorumLimits(from, broker)
	} else {
		s.MaxPriority = int(valueOr(from.arguments.Int("x-max-priority"), 0))
		s.ByPriority = s.MaxPriority > 0
	}
	if exchange := from.argumentFirst("dead-letter-exchange"); exchange != nil {
		wanted := valueOr(from.argumentFirst("dead-letter-strategy"), "") == "at-least-once"
		s.DeadLetter = &DeadLetter{
			Exchange: *exchange, Key: from.argumentFirst("dead-letter-routing-key"),
			WantsAtLeastOnce: wanted, AtLeastOnce: wanted && s.Type == Quorum && s.Overflow == RejectPublish,
		}
	}
}

func (s *Settings) readQuorumLimits(from layers, broker Broker) {
	// Unlike a classic queue, a quorum queue lets the policy win here, and has no reject-publish-dlx.
	if s.Overflow = cmp.Or(from.fromPolicies("overflow"), s.Overflow); s.Overflow != RejectPublish {
		s.Overflow = DropHead
	}
	s.DeliveryLimit = from.lowest("delivery-limit")
	if s.DeliveryLimit == nil && broker.Major >= 4 {
		s.DeliveryLimit, s.DeliveryLimitIsDefault = new(int64(defaultDeliveryLimit)), true
	} else if valueOr(s.DeliveryLimit, 0) < 0 {
		s.DeliveryLimit = nil
	}
	if s.ByPriority = broker.Major >= 4; broker.Major < 4 {
		from.arguments = nil // before 4.0 the policy's expires wins, even if it is longer
		s.Expires = cmp.Or(from.lowest("expires"), s.Expires)
	}
}
