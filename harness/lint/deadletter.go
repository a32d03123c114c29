package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/topology"
)

func (r *review) checkDeadLettering(q topology.Queue, queue name, s topology.Settings) {
	nowhere := "it has no dead-letter exchange"
	if s.DeadLetter != nil {
		if nowhere = r.deadEnd(queue, *s.DeadLetter); nowhere != "" {
			r.add(q.Place, Finding{Rule: MissingDeadLetterTarget, Fix: "declare the exchange, and bind a queue that takes these messages"},
				"queue %v drops its dead letters: %s", queue, nowhere)
		}
		if s.DeadLetter.WantsAtLeastOnce && !s.DeadLetter.AtLeastOnce {
			r.add(q.Place, Finding{Rule: UnsafeDeadLettering, Fix: `use a quorum queue with "overflow": "reject-publish"`},
				"queue %v asks for at-least-once dead-lettering, and silently gets at-most-once", queue)
		}
	}
	if s.DeliveryLimit != nil && nowhere != "" {
		limit := fmt.Sprint(*s.DeliveryLimit)
		if s.DeliveryLimitIsDefault {
			limit += ", the default from 4.0"
		}
		r.add(q.Place, Finding{Rule: DeliveryLimitDrops, Control: controlDeliveryLimit, Fix: "give it a dead-letter exchange with a queue bound to it"},
			"queue %v drops a message that passes its delivery limit (%s): %s", queue, limit, nowhere)
	}
}

// deadEnd says why no dead letter of this queue can arrive anywhere, or gives "" if one might.
func (r *review) deadEnd(queue name, target topology.DeadLetter) string {
	if !r.hasExchange(queue.vhost, target.Exchange) {
		return fmt.Sprintf("its dead-letter exchange %q does not exist", target.Exchange)
	}
	alternate, err := r.model.Alternate(queue.vhost, target.Exchange)
	if target.Exchange != "" && alternate == nil && err == nil && !r.bound[name{queue.vhost, target.Exchange}] {
		return fmt.Sprintf("nothing is bound to its dead-letter exchange %q", target.Exchange)
	}
	keys := r.exactKeys(queue)
	if target.Key != nil {
		keys = []string{*target.Key}
	}
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool {
		return r.mightArrive(topology.Message{Vhost: queue.vhost, Exchange: target.Exchange, Key: key}, map[string]bool{})
	}) {
		return ""
	}
	return fmt.Sprintf("its dead-letter exchange %q routes %s to no queue", target.Exchange, list(keys))
}

// exactKeys is the keys with which a queue's bindings fill it, or nil if they take others too.
func (r *review) exactKeys(queue name) (keys []string) {
	for _, b := range r.feeding[queue] {
		source, _ := r.model.Exchange(b.Vhost, b.Source)
		if source.Type != topology.Direct && (source.Type != topology.Topic || strings.ContainsAny(b.Key, "*#")) {
			return nil
		}
		keys = append(keys, b.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// mightArrive gives the benefit of the doubt to headers, which the file does not show, and to unknown exchange types.
func (r *review) mightArrive(message topology.Message, seen map[string]bool) bool {
	if seen[message.Exchange] {
		return false
	}
	seen[message.Exchange] = true
	if e, _ := r.model.Exchange(message.Vhost, message.Exchange); e.Type == topology.Headers && r.bound[name{e.Vhost, e.Name}] {
		return true
	}
	hop, err := r.model.Hop(message)
	return err != nil || len(hop.Queues) > 0 || slices.ContainsFunc(hop.Exchanges, func(next string) bool {
		message.Exchange = next
		return r.mightArrive(message, seen)
	})
}
