package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

func (r *Run) newPublishers(target Target, work workload) (publishers []*Client) {
	ginkgo.GinkgoHelper()
	if len(work.publishers) == 0 {
		r.must(errors.New("nothing would be sent: name the languages with harness.Publishers"))
	}
	r.aim(&work, target)
	for _, language := range work.publishers {
		publishers = append(publishers, &Client{run: r, language: language, role: client.Publisher, work: work})
	}
	return publishers
}

// aim gives a workload its routes. They are mandatory unless the target is simply a queue.
func (r *Run) aim(work *workload, target Target) {
	ginkgo.GinkgoHelper()
	_, plain := target.(*Queue)
	work.stream.Routes, work.stream.Mandatory = r.resolve(target, work.stream.Size), !plain
}

func (r *Run) newConsumer(language client.Language, queue *Queue, work workload) *Client {
	ginkgo.GinkgoHelper()
	work.stream = client.Stream{}
	work.subscription.Queue, work.subscription.Stream = queue.name, queue.kind == Stream
	if work.subscription.Forward != nil {
		r.linkStage(queue, &work)
	}
	return &Client{run: r, language: language, role: client.Consumer, work: work}
}

// start launches clients together, and returns them when all are at work.
func (r *Run) start(via *cluster.Node, clients ...*Client) []*Client {
	ginkgo.GinkgoHelper()
	if via != nil {
		r.tap.Pin(via.Name)
		defer r.tap.Pin(r.pinned)
	}
	r.do("starting clients", func(ctx context.Context) error {
		var starting errgroup.Group
		for _, c := range clients {
			c.faultsBefore = len(r.faults) - len(r.activeFaults())
			starting.Go(func() error { return c.launch(ctx) })
		}
		return starting.Wait()
	})
	return clients
}

// broker is the tap, except between separate brokers: there a client that moved would miss its queue.
func (c *Client) broker() (client.Broker, error) {
	broker := c.run.Broker()
	if !c.run.setup.Separate {
		return broker, nil
	}
	names := []string{c.work.subscription.Queue}
	for _, route := range c.work.stream.Routes {
		names = append(names, route.Queues...)
	}
	for _, name := range names {
		if q := c.run.queueNamed(name); q != nil {
			host, port, err := net.SplitHostPort(q.home.AMQPAddr)
			if broker.Host = host; err == nil {
				broker.Port, err = strconv.Atoi(port)
			}
			return broker, err
		}
	}
	return broker, nil
}

func (c *Client) launch(ctx context.Context) error {
	r := c.run
	name := r.nameProcess(fmt.Sprintf("%s-%s", c.language, c.role))
	r.locked(func() { c.names = append(c.names, name) })
	broker, err := c.broker()
	if err != nil {
		return err
	}
	if c.calls() {
		r.tally.watchCalls(name)
	}
	process, err := r.suite.Runtimes.Start(ctx, client.Launch{
		Language: c.language, Role: c.role, Name: name, Broker: broker, Epoch: r.history.Epoch(), Log: r.folder.log(name),
		Events: func(lines []byte) {
			r.history.Append(lines)
			r.tally.count(lines)
		},
	})
	if err != nil {
		return err
	}
	release := r.suite.Engine.Guard(process.Pid())
	go func() {
		<-process.Done()
		release()
	}()
	if c.process.Swap(process) == nil {
		r.enrol(c)
	}
	if err := c.assign(ctx); err != nil {
		return err
	}
	r.background.Go(func() { c.govern(process) })
	return nil
}

func (r *Run) enrol(c *Client) {
	r.locked(func() {
		r.clients = append(r.clients, c)
		r.result.Clients = append(r.result.Clients, c.language.String())
		slices.Sort(r.result.Clients)
		r.result.Clients = slices.Compact(r.result.Clients)
	})
}

// assign waits until the process has connected, and gives it its work.
func (c *Client) assign(ctx context.Context) error {
	process := c.Process()
	if err := c.until(ctx, "a connection", func(health client.Health) bool { return health.Connected }); err != nil {
		return err
	}
	if c.role == client.Consumer {
		subscription := c.work.subscription
		pace := c.pace()
		subscription.Work, subscription.Hold = pace.Work, pace.Hold
		if err := process.Subscribe(ctx, subscription); err != nil {
			return err
		}
		if err := c.until(ctx, "a subscription", func(health client.Health) bool { return health.Subscribed }); err != nil {
			return err
		}
	}
	switch {
	case c.work.forms && c.role == client.Publisher:
		return c.submitForms(ctx)
	case len(c.work.stream.Routes) > 0 && !c.hungUp:
		stream := c.work.stream
		stream.Rate = c.rate()
		return process.Stream(ctx, stream)
	}
	return nil
}

// retire ends a publisher's stream once all of it is confirmed, or a consumer's subscription once all that it holds is finished.
func (c *Client) retire(ctx context.Context) error {
	c.orders.Lock()
	defer c.orders.Unlock()
	if c.retired {
		return nil
	}
	c.retired = true
	if c.role == client.Consumer {
		ctx, cancel := context.WithTimeout(ctx, waitLimit)
		defer cancel()
		return c.Process().Unsubscribe(ctx)
	}
	return c.endStream(ctx)
}

// resubscribe undoes a consumer's retire.
func (c *Client) resubscribe(ctx context.Context) error {
	c.orders.Lock()
	defer c.orders.Unlock()
	c.retired = false
	return c.assign(ctx)
}

func (c *Client) endStream(ctx context.Context) error {
	c.forms.end()
	return errors.Join(c.Process().EndStream(ctx), c.untilSent(ctx))
}

func (c *Client) untilSent(ctx context.Context) error {
	return c.until(ctx, "its last confirm", func(health client.Health) bool { return !health.Streaming && health.Unconfirmed == 0 })
}

// nameProcess gives a name that is unique in the history and in the scenario's folder.
func (r *Run) nameProcess(kind string) (name string) {
	r.locked(func() {
		r.processes++
		name = fmt.Sprint(kind, "-", r.processes)
	})
	return name
}
