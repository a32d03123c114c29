package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
)

// Client is a publisher or a consumer with its work. Its process is replaced when it is restarted.
type Client struct {
	run      *Run
	language client.Language
	role     client.Role
	work     workload
	process  atomic.Pointer[client.Process]

	// orders keeps the governor's orders and the scenario's apart.
	orders sync.Mutex
	// retired is set once its stream has ended or it has unsubscribed.
	retired bool
	// hungUp is set once a caller makes no more calls.
	hungUp bool
	// names are those of its processes so far, and faultsBefore the number of faults that were over when the last began.
	names        []string
	faultsBefore int
	forms        forms
	// confirmsAtHeal is what its process had got when the last fault was healed.
	confirmsAtHeal int
}

// Publisher starts a publisher that sends only what Publish and Task give it.
func (r *Run) Publisher(language client.Language, wishes ...Workload) *Client {
	ginkgo.GinkgoHelper()
	work := newWorkload(wishes)
	return r.start(work.via, &Client{run: r, language: language, role: client.Publisher, work: work})[0]
}

// Consumer starts a consumer of a queue.
func (r *Run) Consumer(language client.Language, queue *Queue, wishes ...Workload) *Client {
	ginkgo.GinkgoHelper()
	work := newWorkload(wishes)
	return r.start(work.via, r.newConsumer(language, queue, work))[0]
}

// Process is the client's current process.
func (c *Client) Process() *client.Process { return c.process.Load() }

// Publish sends text to the queue `publisher` over HTTP, and waits for the confirm.
func (c *Client) Publish(text string) {
	ginkgo.GinkgoHelper()
	c.awaitHealth("a connection", func(health client.Health) bool { return health.Connected })
	c.run.do("publishing "+text, func(ctx context.Context) error { return c.Process().Publish(ctx, text) })
	c.run.step(fmt.Sprintf("%s published %q", c.Process().Name(), text))
}

// ExpectPrinted waits for as many lines as are given, and expects the consumer to have printed just those.
func (c *Client) ExpectPrinted(lines ...string) {
	ginkgo.GinkgoHelper()
	c.run.Await(fmt.Sprintf("%s to print %d lines", c.Process(), len(lines)), func(ctx context.Context) error {
		if printed := c.Process().Printed(); len(printed) < len(lines) && c.run.emptiness(ctx, c.queue()) != nil {
			return fmt.Errorf("%q", printed)
		}
		return nil
	})
	// With nothing left on the broker and the subscription ended, what is not printed now never will be.
	c.run.do("ending the subscription", c.retire)
	c.run.do("stopping "+c.Process().Name(), c.Process().Stop)
	printed := c.Process().Printed()
	c.run.step(fmt.Sprintf("%s printed %q", c.Process().Name(), printed))
	c.run.Expect(fmt.Sprintf("the consumer prints %q", lines), slices.Equal(printed, lines), fmt.Sprintf("%q", printed))
}

// AwaitHolding waits until a consumer holds some messages that it has not finished.
func (c *Client) AwaitHolding(messages int) {
	ginkgo.GinkgoHelper()
	c.awaitHealth(fmt.Sprint(messages, " unfinished messages"), func(health client.Health) bool { return health.Held >= messages })
}

// Restart replaces a process that has ended with a new one that does the same work.
func (c *Client) Restart(ctx context.Context) error {
	c.orders.Lock()
	defer c.orders.Unlock()
	c.work.subscription.Hold = false
	return c.launch(ctx)
}

func (c *Client) awaitHealth(what string, reached func(client.Health) bool) {
	ginkgo.GinkgoHelper()
	c.run.do(fmt.Sprintf("waiting for %s to have %s", c.Process(), what), func(ctx context.Context) error { return c.until(ctx, what, reached) })
}

func (c *Client) until(ctx context.Context, what string, reached func(client.Health) bool) error {
	return await.Until(ctx, waitLimit, fmt.Sprintf("%s to have %s", c.Process(), what), func(ctx context.Context) error {
		health, err := c.Process().Health(ctx)
		if err == nil && !reached(health) {
			err = fmt.Errorf("%+v", health)
		}
		return err
	})
}

// queue is the queue that a consumer reads.
func (c *Client) queue() *Queue { return c.run.queueNamed(c.work.subscription.Queue) }

// Broker says how a client reaches the scenario's virtual host through the tap.
func (r *Run) Broker() client.Broker {
	return client.Broker{
		Host: r.tap.Addr().IP.String(), Port: r.tap.Addr().Port, VHost: r.vhost, Heartbeat: r.setup.heartbeat,
		Username: r.cluster.Username, Password: r.cluster.Password,
	}
}

func (r *Run) allClients() (clients []*Client) {
	r.locked(func() { clients = slices.Clone(r.clients) })
	return clients
}

// liveClients are those of a role, or of any if it is empty, whose process runs.
func (r *Run) liveClients(role client.Role) []*Client {
	return slices.DeleteFunc(r.allClients(), func(c *Client) bool {
		select {
		case <-c.Process().Done():
			return true
		default:
			return role != "" && c.role != role
		}
	})
}
