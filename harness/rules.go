package harness

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/topology"
)

const (
	// shortTTL is the longest that a drain waits for messages to expire, in place of reading them.
	shortTTL = 10 * time.Second
	// usualBody is the most bytes in a message whose size the scenario has not set.
	usualBody = 64
)

// Settings is what the queue's arguments and policies add up to on this cluster.
func (q *Queue) Settings() topology.Settings {
	ginkgo.GinkgoHelper()
	settings, err := q.run.plan.model().Settings(q.run.vhost, q.name, q.run.brokerFacts())
	q.run.must(err)
	return settings
}

func (r *Run) brokerFacts() topology.Broker {
	broker := topology.Broker{Major: topology.Definitions{Version: r.cluster.Version}.Major(), Nodes: len(r.cluster.Nodes), DefaultQueueType: r.setup.defaultType}
	if r.setup.Separate {
		broker.Nodes = 1
	}
	return broker
}

// deriveRules works out, from the model, where each queue may send a message that no consumer finishes.
func (r *Run) deriveRules(queues []*Queue) {
	ginkgo.GinkgoHelper()
	deadLetters := r.traceDeadLetters()
	for _, q := range queues {
		settings, rules := q.Settings(), &q.rules
		rules.MayRepeat, rules.ByPriority, rules.DeadLetter = settings.Type == topology.Stream, settings.ByPriority, deadLetters[q.name]
		rules.Expires = settings.MessageTTL != nil && *settings.MessageTTL <= time.Since(r.history.Epoch()).Milliseconds()
		if settings.DeliveryLimit != nil {
			rules.DeliveryLimit = new(int(*settings.DeliveryLimit))
		}
		rules.MaxLength = settings.Capacity(uint64(max(r.plan.largestBody, usualBody)))
	}
}

// traceDeadLetters follows every route in use through shovels and dead-letter exchanges.
func (r *Run) traceDeadLetters() map[string][]string {
	ginkgo.GinkgoHelper()
	targets, seen := map[string][]string{}, map[string]bool{}
	var arrive func(queues []string, message topology.Message)
	arrive = func(queues []string, message topology.Message) {
		for _, name := range queues {
			q, visit := r.QueueNamed(name), fmt.Sprintf("%q %#v", name, message)
			if seen[visit] || q.complete {
				continue
			}
			seen[visit] = true
			for _, next := range q.rules.ForwardsTo {
				arrive([]string{next}, topology.Message{Vhost: r.vhost, Key: next, Headers: message.Headers})
			}
			deadLetter := q.Settings().DeadLetter
			if deadLetter == nil {
				continue
			}
			letter := deadLetter.Redirect(message)
			next, err := r.plan.model().Route(letter)
			if !errors.Is(err, topology.ErrNoExchange) { // the broker drops a letter to a missing exchange
				r.must(err)
			}
			if earlier, known := targets[name]; known && !slices.Equal(earlier, next) {
				r.must(fmt.Errorf("%s dead-letters some messages to %q and others to %q, which a history cannot express: send it one kind", name, earlier, next))
			}
			targets[name] = next
			arrive(next, letter)
		}
	}
	for _, route := range r.plan.routes {
		arrive(route.Queues, r.message(route))
	}
	return targets
}

// emptiesItself is true of a shovel's source and of a delay queue. Reading those would take their messages off their way.
func (q *Queue) emptiesItself() bool {
	settings := q.Settings()
	return len(q.rules.ForwardsTo) > 0 || settings.DeadLetter != nil && settings.MessageTTL != nil && *settings.MessageTTL <= shortTTL.Milliseconds()
}
