package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

const (
	// readerName is the client that reads what the applications left.
	readerName     = "(stoat)"
	readerPrefetch = 500
	// quietTime lets a message that is between two queues, or not yet out of a closed connection, arrive.
	quietTime = 300 * time.Millisecond
)

// finish lets the applications work off what is left, stops them, reads the queues to their end, and judges.
func (a *Applications) finish() {
	ginkgo.GinkgoHelper()
	if a == nil {
		return
	}
	r := a.run
	r.do("waiting for the applications' traffic", func(ctx context.Context) error { return a.awaitFlow(ctx, "at the end") })
	if a.drive != nil {
		a.stopDrive()
		r.do("waiting for the last tokens", a.awaitTokens)
	}
	var caughtUp bool
	r.do("waiting for the applications to empty their queues", func(ctx context.Context) (err error) {
		caughtUp, err = a.awaitCatchUp(ctx)
		return err
	})
	var looping []string
	r.do("watching for requeue loops", func(ctx context.Context) (err error) {
		looping, err = a.stillLooping(ctx)
		return err
	})
	a.noteBystanders()
	r.do("stopping the applications", a.stop)
	a.noteQueues()
	r.do("reading what the applications left", a.readLeftovers)
	a.recorder.Finish()
	for _, q := range a.judgedQueues() {
		// Without confirms, or with several processes, the wire does not say what came first.
		r.history.Record(history.Event{Type: history.Queue, Queue: q.ID, Ordered: new(false)})
		r.history.Record(history.Event{Type: history.Drained, Queue: q.ID})
		a.outcome.Queues = append(a.outcome.Queues, q)
	}
	r.must(a.conclude(caughtUp, looping))
}

func (a *Applications) judgedQueues() []recorder.Queue {
	return slices.DeleteFunc(a.recorder.Queues(), func(q recorder.Queue) bool { return q.Temporary })
}

// statesByVhost asks the nodes about each virtual host once.
func (a *Applications) statesByVhost(ctx context.Context) func(vhost string) cluster.Queues {
	states := map[string]cluster.Queues{}
	return func(vhost string) cluster.Queues {
		if _, asked := states[vhost]; !asked {
			states[vhost] = a.run.cluster.Queues(ctx, vhost)
		}
		return states[vhost]
	}
}

// depths says how many messages each queue holds, by its id. One that is gone holds none.
func (a *Applications) depths(ctx context.Context, queues []recorder.Queue) (map[string]int, error) {
	depths, stateOf := map[string]int{}, a.statesByVhost(ctx)
	for _, q := range queues {
		state := stateOf(q.Vhost)
		_, view, err := state.Leader(q.Name)
		if err != nil && (!errors.Is(err, cluster.ErrNoSuchQueue) || len(state.Silent) > 0) {
			return nil, err
		}
		depths[q.ID] = view.Messages + view.Written - view.Position
	}
	return depths, nil
}

// awaitCatchUp waits until the applications have finished what their queues hold now, or make no headway.
// An application that drives itself never leaves a queue empty.
func (a *Applications) awaitCatchUp(ctx context.Context) (caughtUp bool, err error) {
	targets, finished, headway := map[string]int{}, -1, time.Now()
	_, err = comesTrue(ctx, a.plan.Patience, func() bool {
		queues := slices.DeleteFunc(a.judgedQueues(), func(q recorder.Queue) bool { return !q.Read || q.Settings.Type == topology.Stream })
		depths, err := a.depths(ctx, queues)
		if err != nil {
			return false
		}
		all := 0
		caughtUp = true
		for _, q := range queues {
			if _, set := targets[q.ID]; !set {
				targets[q.ID] = q.Finished + depths[q.ID]
			}
			if depths[q.ID] > 0 && q.Finished < targets[q.ID] {
				all, caughtUp = all+q.Finished, false
			}
		}
		if all != finished {
			finished, headway = all, time.Now()
		}
		return caughtUp || time.Since(headway) > briefWait
	})
	return caughtUp, err
}

// stillLooping names those that keep handing a message back, although the cluster is whole. Doing so during a fault is no flaw.
func (a *Applications) stillLooping(ctx context.Context) (names []string, err error) {
	before := a.activities()
	if !slices.ContainsFunc(slices.Collect(maps.Values(before)), func(now recorder.Activity) bool { return now.Looping > 0 }) {
		return nil, nil
	}
	err = sleepUntil(ctx, time.Now().Add(briefWait))
	for name, now := range a.activities() {
		if now.Looping > before[name].Looping {
			names = append(names, name)
		}
	}
	return names, err
}

// readLeftovers reads each queue that is not empty, through a tap, until all have been empty and quiet for a moment.
func (a *Applications) readLeftovers(ctx context.Context) error {
	own := &member{name: readerName}
	if err := a.listen(own, anyPort); err != nil {
		return err
	}
	defer own.taps[0].Close()
	read, last, quietSince := map[string]*atomic.Int64{}, int64(-1), time.Now()
	connections := map[string]*amqp.Connection{}
	defer func() {
		for _, connection := range connections {
			_ = connection.CloseDeadline(time.Now().Add(briefWait)) // every ack is in the history already
		}
	}()
	return await.Until(ctx, waitLimit, "the applications' queues to drain", func(ctx context.Context) error {
		queues := a.judgedQueues()
		depths, err := a.depths(ctx, queues)
		if err != nil {
			return err
		}
		var all int64
		var left error
		for _, q := range queues {
			if depths[q.ID] > 0 && read[q.ID] == nil {
				if connections[q.Vhost] == nil {
					connection, err := amqp.Dial(a.run.uri(own.taps[0].Addr().String(), q.Vhost))
					if err != nil {
						return err
					}
					connections[q.Vhost] = connection
				}
				if read[q.ID], err = readQueue(connections[q.Vhost], q); err != nil {
					return err
				}
			}
			if count := read[q.ID]; count != nil {
				if all += count.Load(); q.Settings.Type == topology.Stream {
					depths[q.ID] -= int(count.Load()) // a stream keeps what has been read
				}
			}
			if depths[q.ID] > 0 {
				left = fmt.Errorf("%s holds %d messages", q.ID, depths[q.ID])
			}
		}
		if left != nil || all != last {
			last, quietSince = all, time.Now()
		}
		if left == nil && time.Since(quietSince) < quietTime {
			return errors.New("messages may be on their way")
		}
		return left
	})
}

// readQueue acknowledges and counts all that comes, until the connection ends.
func readQueue(connection *amqp.Connection, q recorder.Queue) (*atomic.Int64, error) {
	channel, err := connection.Channel()
	if err == nil {
		err = channel.Qos(readerPrefetch, 0, false)
	}
	if err != nil {
		return nil, err
	}
	var arguments amqp.Table
	if q.Settings.Type == topology.Stream {
		arguments = amqp.Table{"x-stream-offset": "first"}
	}
	deliveries, err := channel.Consume(q.Name, "", false, false, false, false, arguments)
	if err != nil {
		return nil, err
	}
	count := new(atomic.Int64)
	go func() {
		for delivery := range deliveries {
			_ = delivery.Ack(false) // if it fails, the queue never empties
			count.Add(1)
		}
	}()
	return count, nil
}
