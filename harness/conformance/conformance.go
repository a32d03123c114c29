// Package conformance checks a publisher and a consumer, in any language, against docs/clients.md.
// A connection of its own is the witness of what really reached the broker.
package conformance

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/publishers/contract"
)

// Result is the outcome of one rule. Err is nil if the client kept it.
type Result struct {
	Name string
	Err  error
}

type rule struct {
	name string
	test func(*trial)
}

// sideBySide rules run at once, because the slow ones only wait for a timeout.
const sideBySide = 4

// Run checks what every client must do. It makes and deletes the queues `publisher` and
// `task_queue`, so it refuses a virtual host that has either.
func Run(ctx context.Context, runtimes *client.Runtimes, language client.Language, broker client.Broker) []Result {
	return run(ctx, &suite{runtimes: runtimes, language: language, broker: broker}, []rule{
		{"answers 503 with a reason when there is no broker", refusesWithoutBroker},
		{"finds a silent link by heartbeats, and loses nothing", survivesSilence},
		{"publishes persistent messages to a durable queue", publishesPersistently},
		{"uses a queue that exists as it is", usesExistingQueue},
		{"answers 200 only after the confirm", waitsForConfirm},
		{"answers 503 to a nack and to a return", reportsRefusals},
		{"decodes escapes and non-ASCII text", decodesText},
		{"refuses bad requests and publishes nothing for them", refusesBadRequests},
		{"reports its health, name and reconnects", reportsHealth},
		{"runs alone, on its default port", runsAlone},
		{"names a bad setting and exits", refusesBadSettings},
		{"keeps to its prefetch, and acknowledges after the work", acknowledgesAfterWork},
		{"finishes what it holds when it unsubscribes", finishesOnUnsubscribe},
		{"subscribes again when the broker cancels", resubscribes},
		{"streams along its routes, pauses and ends", streams},
		{"sends nacked messages again, in order", resendsAfterNack},
		{"loses nothing when its links are cut", survivesCuts},
		{"leaves a true history when it is killed", writesAhead},
	})
}

// RunPatterns checks what only controls and pattern scenarios ask of a client. The built-in clients
// do all of it; one that is used for plain traffic need not.
func RunPatterns(ctx context.Context, runtimes *client.Runtimes, language client.Language, broker client.Broker) []Result {
	return run(ctx, &suite{runtimes: runtimes, language: language, broker: broker}, []rule{
		{"loses messages as a careless publisher", losesWithoutRetry},
		{"really reorders", reorders},
		{"loses what it holds with auto-ack", losesWithAutoAck},
		{"records returns, priorities and lifetimes", recordsRouteFields},
		{"routes tasks", routesTasks},
		{"hands back and rejects by count", refusesByCount},
		{"rejects until x-death has counted enough", rejectsUntil},
		{"hands a poison message back every time", handsBackPoison},
		{"resumes a stream behind the last offset", resumesStream},
		{"forwards without loss across a restart", forwards},
		{"hands back what it cannot forward", handsBackUnforwarded},
		{"loses what it acknowledges first", losesWithAckFirst},
		{"names the cause of a new message", namesCause},
		{"calls and replies over a queue", callsOverQueue},
		{"calls and replies over direct reply-to", callsDirectly},
		{"shows a reply that reaches the wrong caller", showsStrayReply},
	})
}

// suite is what the trials of one run share.
type suite struct {
	runtimes *client.Runtimes
	language client.Language
	broker   client.Broker
	// fixedQueues is held by the trial that uses `publisher` and `task_queue`.
	fixedQueues sync.Mutex
}

func run(ctx context.Context, s *suite, rules []rule) []Result {
	if err := s.try(ctx, needsUnusedHost); err != nil {
		return []Result{{"has an unused virtual host to work in", err}}
	}
	results := make([]Result, len(rules))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, rule := range rules {
		group.Go(func() error {
			results[i] = Result{rule.name, s.try(ctx, rule.test)}
			return nil
		})
	}
	_ = group.Wait() // the errors are in the results
	return results
}

// Ready says why the suite could not work with this broker, or returns nil.
func Ready(ctx context.Context, broker client.Broker) error {
	return (&suite{broker: broker}).try(ctx, func(*trial) {})
}

func needsUnusedHost(t *trial) {
	for _, queue := range []string{contract.PublishQueue, contract.TaskQueue} {
		if _, err := t.inspect(queue); err == nil {
			t.must(fmt.Errorf("the queue %s exists, and the suite would delete it: use a new virtual host", queue))
		}
	}
}
