package probe

import (
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

// A message that a TTL or a length limit may drop cannot be told from one that a fault lost. So the copy keeps
// such a limit only where it leads on to known queues, which are then owed the message. Any other is out of reach.

// outOfReach is over eleven days as a TTL, and more messages or bytes than a run sends.
const outOfReach = int64(1_000_000_000)

// traceDeadLetters follows the probes through the dead-letter exchanges, and decides which queues keep their limits.
func (v *vhost) traceDeadLetters(model *topology.Model) {
	seen, unsure := map[string]bool{}, map[*Queue]bool{}
	var arrive func([]*Queue, topology.Message)
	arrive = func(queues []*Queue, message topology.Message) {
		for _, q := range queues {
			visit := fmt.Sprintf("%q %#v", q.ID, message)
			if q.Settings.DeadLetter == nil || seen[visit] {
				continue
			}
			seen[visit] = true
			letter := q.Settings.DeadLetter.Redirect(message)
			next, err := v.route(model, letter)
			if err != nil || len(next) == 0 || len(q.Settings.TiedPolicies) > 0 || q.DeadLetters != nil && !slices.Equal(q.DeadLetters, next) {
				unsure[q] = true
			}
			if q.DeadLetters = next; q.hasLimit() || q.Settings.DeliveryLimit != nil {
				arrive(next, letter)
			}
		}
	}
	for _, r := range v.routes {
		arrive(r.queues, r.Message)
	}
	for q := range unsure {
		q.DeadLetters = nil
	}
	// RabbitMQ drops a message that comes round a circle of limits, so the queue that would close one loses its own.
	for _, q := range v.queues {
		q.Lapses = q.hasLimit() && len(q.DeadLetters) > 0 && !q.leadsTo(q, map[*Queue]bool{})
	}
}

// hasLimit says whether the queue gives up messages that it has taken.
func (q *Queue) hasLimit() bool {
	return q.Settings.MessageTTL != nil || q.Settings.Capacity(largeBody) != nil
}

func (q *Queue) leadsTo(goal *Queue, seen map[*Queue]bool) bool {
	seen[q] = true
	return slices.ContainsFunc(q.DeadLetters, func(next *Queue) bool {
		return next == goal || next.Lapses && !seen[next] && next.leadsTo(goal, seen)
	})
}

// liftLimits raises every limit, and gives those that stay back as arguments, since the lowest one counts.
func (p *Plan) liftLimits() {
	lift := func(table topology.Arguments, prefix string) {
		for _, key := range []string{"message-ttl", "max-length", "max-length-bytes"} {
			if limit := table.Int(prefix + key); limit != nil && *limit >= 0 { // the broker is left to refuse another
				table[prefix+key] = outOfReach
			}
		}
		if table.Text(prefix+"max-age") != "" {
			table[prefix+"max-age"] = "1Y"
		}
	}
	p.Definitions.EachPolicy(func(definition topology.Arguments) { lift(definition, "") })
	for i, q := range p.Queues {
		arguments, s := p.Definitions.Queues[i].Arguments, q.Settings
		lift(arguments, "x-")
		q.Lifted = s.MaxAge != ""
		for key, limit := range map[string]*int64{"x-message-ttl": s.MessageTTL, "x-max-length": s.MaxLength, "x-max-length-bytes": s.MaxLengthBytes} {
			switch {
			case limit == nil:
			case q.Lapses && (key == "x-message-ttl" || s.Overflow == topology.DropHead):
				arguments[key] = *limit
			default: // a queue that refuses when it is full would starve those that share its route
				q.Lifted = true
			}
		}
	}
}

// rules is the queue's line in the history.
func (q *Queue) rules() history.Event {
	line := history.Event{Type: history.Queue, Queue: q.ID, DeadLetter: ids(q.DeadLetters), MayRepeat: q.Settings.Type == topology.Stream}
	if q.Lapses {
		line.Expires, line.MaxLength = q.Settings.MessageTTL != nil, q.Settings.Capacity(largeBody)
	}
	if limit := q.Settings.DeliveryLimit; limit != nil {
		line.DeliveryLimit = new(int(*limit))
	}
	return line
}

// WaitsForTarget says that the queue keeps each dead letter until the next queue has confirmed it.
func (q *Queue) WaitsForTarget() bool { return q.Lapses && q.Settings.DeadLetter.AtLeastOnce }
