package probe

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
)

const retryPause = 300 * time.Millisecond

// phase is where a trial stands when a message is sent.
type phase int32

const (
	before phase = iota
	during
	after
	ended
)

// progress is what a queue's clients have done so far. The harness steers by it, and no check rests on it.
type progress struct {
	confirmed                     [ended + 1]atomic.Int64
	returned, delivered, finished atomic.Int64
	// position is how far a stream has been read on channel, which is the latest subscription's.
	position atomic.Int64
	channel  atomic.Pointer[amqp.Channel]
}

func (p *progress) owed() (all int64) {
	for i := range p.confirmed {
		all += p.confirmed[i].Load()
	}
	return all
}

// Traffic is a plan's clients on one cluster.
type Traffic struct {
	plan    *Plan
	cluster *cluster.Cluster
	record  func(history.Event)
	log     io.Writer

	// taps has one for each node.
	taps                []*tap.Tap
	publishers          []*publisher
	readers             []*reader
	phase               atomic.Int32
	draining            atomic.Bool
	publishing, reading *crew
}

// crew is clients that end together.
type crew struct {
	ctx     context.Context
	cancel  func()
	members sync.WaitGroup
}

func newCrew() *crew {
	ctx, cancel := context.WithCancel(context.Background())
	return &crew{ctx: ctx, cancel: cancel}
}

func (c *crew) start(member func(context.Context)) { c.members.Go(func() { member(c.ctx) }) }

// end returns when they have written their last event.
func (c *crew) end() {
	c.cancel()
	c.members.Wait()
}

// Start connects the clients to a cluster that holds the plan's definitions. Call Stop in the end.
func Start(plan *Plan, on *cluster.Cluster, record func(history.Event), log io.Writer) (*Traffic, error) {
	t := &Traffic{plan: plan, cluster: on, record: record, log: log, publishing: newCrew(), reading: newCrew()}
	for _, node := range on.Nodes {
		via, err := tap.Listen("127.0.0.1:0", []tap.Node{{Name: node.Name, Addr: node.AMQPAddr}}, log)
		if err != nil {
			t.Stop()
			return nil, err
		}
		t.taps = append(t.taps, via)
	}
	for index, v := range plan.vhosts {
		r := &reader{Traffic: t, name: fmt.Sprint("probe-", index+1, "-reader"), vhost: v}
		t.readers = append(t.readers, r)
		t.reading.start(r.run)
		for i, via := range t.taps {
			p := &publisher{Traffic: t, name: fmt.Sprint("probe-", index+1, "-", on.Nodes[i]), vhost: v, via: via}
			p.unanswered, p.sent = make([]atomic.Int32, len(v.routes)), make([]int, len(v.routes))
			t.publishers = append(t.publishers, p)
			t.publishing.start(p.run)
		}
	}
	return t, nil
}

// Stop ends the clients. A second call does nothing.
func (t *Traffic) Stop() {
	t.publishing.end()
	t.reading.end()
	for _, via := range t.taps {
		via.Close()
	}
	t.taps = nil
}

func (t *Traffic) dial(ctx context.Context, via *tap.Tap, v *vhost, name string) (_ *amqp.Connection, hangUp func(), err error) {
	address := url.URL{Scheme: "amqp", User: url.UserPassword(t.cluster.Username, t.cluster.Password), Host: via.Addr().String()}
	connection, err := amqp.DialConfig(address.String(), amqp.Config{Vhost: v.name, Dial: amqp.DefaultDial(3 * time.Second), Properties: amqp.Table{"connection_name": name}})
	if err != nil {
		return nil, nil, err
	}
	end := func() { _ = connection.CloseDeadline(time.Now().Add(time.Second)) } // the link may be dead
	forget := context.AfterFunc(ctx, end)
	return connection, func() { forget(); end() }, nil
}

func (t *Traffic) now() phase { return phase(t.phase.Load()) }

func (t *Traffic) enter(next phase) { t.phase.Store(int32(next)) }

// burst has each publisher try every route a few times: about as many messages for one queue as for a hundred.
func (t *Traffic) burst() {
	for _, p := range t.publishers {
		p.rounds.Store(int32(min(max(200/len(t.plan.Queues), 2), 40)))
	}
}

func (t *Traffic) logf(format string, args ...any) { fmt.Fprintf(t.log, format+"\n", args...) }

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// CutLinks cuts each publisher's link before a confirm, and each reader's before an acknowledgement.
func (t *Traffic) CutLinks() fault.Fault {
	return fault.Fault{Kind: "client-cut", Target: "every probe", Action: &cuts{traffic: t}}
}

type cuts struct {
	traffic *Traffic
	handles []tap.Handle
}

func (c *cuts) Inject(context.Context, *fault.Stage) error {
	cut := func(via *tap.Tap, name string, point tap.Point) {
		c.handles = append(c.handles, via.CutAt(func(client string) bool { return client == name }, point))
	}
	for _, p := range c.traffic.publishers {
		cut(p.via, p.name, tap.BeforeConfirm)
	}
	for _, r := range c.traffic.readers {
		cut(c.traffic.taps[0], r.name, tap.BeforeAck)
	}
	return nil
}

func (c *cuts) Evidence(context.Context, *fault.Stage) (string, error) {
	evidence, bit := "", false
	for _, handle := range c.handles {
		if evidence, bit = handle.Evidence(); !bit {
			break
		}
	}
	if !bit {
		return "", fault.Absent("a link has not been cut")
	}
	return fmt.Sprintf("%d links, such as: %s", len(c.handles), evidence), nil
}

func (c *cuts) Heal(context.Context, *fault.Stage) error {
	for _, handle := range c.handles {
		handle.Remove()
	}
	return nil
}
