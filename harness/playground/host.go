package playground

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/rpc"
	"net/url"
	"os"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/tap"
)

const (
	vhost = "/"
	// trickleQueue always has a little traffic, which a fault on the clients needs for its evidence.
	trickleQueue = "orders"
	trickleRate  = 10
)

// readers says which queue each language's consumer reads.
func readers() map[client.Language]string {
	return map[client.Language]string{client.Go: trickleQueue, client.Node: "publisher", client.Python: "task_queue"}
}

// host is the playground's clients and their way to the brokers.
type host struct {
	engine   *cluster.Engine
	runtimes *client.Runtimes
	kept     *cluster.Kept
	tap      *tap.Tap
	clients  []*client.Process
	status   Status
}

// Host tends a kept cluster until it is taken down.
func Host(ctx context.Context, engine *cluster.Engine, runtimes *client.Runtimes, kept *cluster.Kept) error {
	ctx, done, err := kept.Tend(ctx)
	if err != nil {
		return err
	}
	defer done()
	h := &host{engine: engine, runtimes: runtimes, kept: kept, status: Status{
		Broker: kept.Version, Image: kept.Spec.Image.Name, Credentials: kept.Credentials(), ConsumerLog: kept.Path(consumersFile),
		Management: map[string]string{}, Publishers: map[string]string{},
	}}
	defer func() {
		for _, process := range h.clients {
			process.Kill()
		}
	}()
	if err := errors.Join(h.declareQueues(ctx), h.listen()); err != nil {
		return err
	}
	if err := h.startClients(ctx); err != nil {
		return err
	}
	server := rpc.NewServer()
	_ = os.Remove(kept.Path(socketFile)) // a host that was killed leaves it
	socket, err := net.Listen("unix", kept.Path(socketFile))
	if err = errors.Join(err, server.Register(&Referee{ctx: ctx, host: h})); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	server.Accept(socket)
	return nil
}

func (h *host) declareQueues(ctx context.Context) error {
	c, err := h.engine.Attach(ctx, h.kept)
	if err != nil {
		return err
	}
	for _, queue := range readers() {
		err = errors.Join(err, c.Manage(ctx, "declaring "+queue, func(api *rabbithole.Client) (*http.Response, error) {
			return api.DeclareQueue(vhost, queue, rabbithole.QueueSettings{Type: "quorum", Durable: true})
		}))
	}
	return err
}

func (h *host) address(usualPort int) string {
	if h.kept.Spec.FirstManagementPort == 0 {
		return loopback(0)
	}
	return loopback(usualPort)
}

func (h *host) listen() (err error) {
	var nodes []tap.Node
	for _, node := range h.kept.Nodes {
		nodes = append(nodes, tap.Node{Name: node.Name, Addr: node.AMQPAddr})
		h.status.Management[node.Name] = "http://" + node.ManagementAddr
	}
	if h.tap, err = tap.Listen(h.address(amqpPort), nodes, os.Stdout); err == nil {
		h.status.AMQP = h.tap.Addr().String()
	}
	return err
}

func (h *host) startClients(ctx context.Context) error {
	printed, err := os.Create(h.status.ConsumerLog)
	if err != nil {
		return err
	}
	var working errgroup.Group
	for language, queue := range readers() {
		publisher, err := h.start(ctx, client.Launch{Language: language, Role: client.Publisher, Log: os.Stdout})
		if err != nil {
			return err
		}
		consumer, err := h.start(ctx, client.Launch{Language: language, Role: client.Consumer, Log: printed})
		if err != nil {
			return err
		}
		if err := h.front(publisher); err != nil {
			return err
		}
		working.Go(func() error {
			trickle := client.Stream{Rate: trickleRate, Routes: []client.Route{{Key: trickleQueue, Queues: []string{trickleQueue}}}}
			return errors.Join(
				connected(ctx, publisher), publisher.Stream(ctx, trickle),
				connected(ctx, consumer), consumer.Subscribe(ctx, client.Subscription{Queue: queue, Print: queue != trickleQueue}))
		})
	}
	return working.Wait()
}

func (h *host) start(ctx context.Context, launch client.Launch) (*client.Process, error) {
	launch.Name = fmt.Sprint(launch.Language, "-", launch.Role)
	launch.Broker = client.Broker{Host: h.tap.Addr().IP.String(), Port: h.tap.Addr().Port, Username: h.kept.Username, Password: h.kept.Password}
	process, err := h.runtimes.Start(ctx, launch) // it ends by itself if the host dies
	if err == nil {
		h.clients = append(h.clients, process)
	}
	return process, err
}

// front gives a publisher, which took a free port, the one that it has when it runs alone.
func (h *host) front(publisher *client.Process) error {
	target, err := url.Parse(publisher.URL())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", h.address(publisherPorts()[publisher.Language()]))
	if err != nil {
		return err
	}
	h.status.Publishers[publisher.Language().String()] = "http://" + listener.Addr().String()
	go func() { _ = http.Serve(listener, httputil.NewSingleHostReverseProxy(target)) }() // until the host ends
	return nil
}

func connected(ctx context.Context, process *client.Process) error {
	return await.Until(ctx, time.Minute, fmt.Sprint(process, " to connect"), func(ctx context.Context) error {
		health, err := process.Health(ctx)
		if err == nil && !health.Connected {
			err = errors.New("no connection")
		}
		return err
	})
}
