package conformance

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/tap"
)

// patience bounds every wait. It is far above what a client needs, also on a busy machine.
const patience = 45 * time.Second

// trial is one rule's clients, tap, queues and history. Like a test, it ends at its first failure.
type trial struct {
	*suite
	ctx      context.Context
	witness  *amqp.Connection
	tap      *tap.Tap
	viaTap   client.Broker
	record   record
	clients  []*client.Process
	cleanups []func()
	err      error
}

func (s *suite) try(ctx context.Context, test func(*trial)) error {
	t := &trial{suite: s, ctx: ctx}
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.connect()
		test(t)
	}()
	<-done
	for _, process := range t.clients {
		process.Kill()
		t.err = errors.Join(t.err, process.Err())
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return t.err
}

func (t *trial) afterwards(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

func (t *trial) must(err error) {
	if err != nil {
		t.err = err
		runtime.Goexit()
	}
}

func (t *trial) expect(met bool, format string, arguments ...any) {
	t.must(unless(met, format, arguments...))
}

func unless(met bool, format string, arguments ...any) error {
	if met {
		return nil
	}
	return fmt.Errorf(format, arguments...)
}

func (t *trial) connect() {
	address := net.JoinHostPort(cmp.Or(t.broker.Host, "127.0.0.1"), strconv.Itoa(cmp.Or(t.broker.Port, 5672)))
	login := &amqp.PlainAuth{Username: cmp.Or(t.broker.Username, "guest"), Password: cmp.Or(t.broker.Password, "guest")}
	var err error
	t.witness, err = amqp.DialConfig("amqp://"+address, amqp.Config{SASL: []amqp.Authentication{login}, Vhost: t.broker.VHost})
	t.must(err)
	t.afterwards(func() { _ = t.witness.CloseDeadline(time.Now().Add(time.Second)) })

	t.tap, err = tap.Listen("127.0.0.1:0", []tap.Node{{Name: "broker", Addr: address}}, io.Discard)
	t.must(err)
	t.afterwards(t.tap.Close)
	t.viaTap = t.broker
	t.viaTap.Host, t.viaTap.Port = "127.0.0.1", t.tap.Addr().Port
}

// bounded is a context for one request.
func (t *trial) bounded() context.Context {
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	t.afterwards(cancel)
	return ctx
}

func (t *trial) await(what string, probe func(context.Context) error) {
	t.must(await.Until(t.ctx, patience, what, probe))
}

func (t *trial) start(role client.Role) *client.Process {
	process, err := t.runtimes.Start(t.bounded(), client.Launch{
		Language: t.language, Role: role, Name: fmt.Sprintf("%s-%d", role, len(t.clients)+1), Broker: t.viaTap, Events: t.record.add,
	})
	t.must(err)
	t.clients = append(t.clients, process)
	return process
}

func (t *trial) awaitHealth(process *client.Process, what string, met func(client.Health) bool) {
	t.await(process.Name()+" "+what, func(ctx context.Context) error {
		health, err := process.Health(ctx)
		if death := process.Err(); death != nil {
			return await.Hopeless(death)
		}
		return cmp.Or(err, unless(met(health), "its health is %+v", health))
	})
}

func (t *trial) awaitHeld(consumer *client.Process, count int) {
	t.awaitHealth(consumer, fmt.Sprint("to hold ", count), func(h client.Health) bool { return h.Held == count })
}

func (t *trial) awaitSettled(publisher *client.Process) {
	t.awaitHealth(publisher, "to end its stream", func(h client.Health) bool { return !h.Streaming && h.Unconfirmed == 0 })
}

func (t *trial) subscribe(subscription client.Subscription) *client.Process {
	consumer := t.start(client.Consumer)
	t.must(consumer.Subscribe(t.bounded(), subscription))
	t.awaitHealth(consumer, "to subscribe", func(h client.Health) bool { return h.Subscribed })
	return consumer
}

func routeTo(queue string) client.Route { return client.Route{Key: queue, Queues: []string{queue}} }

// stream starts a publisher that streams to the queue.
func (t *trial) stream(queue string, stream client.Stream) *client.Process {
	publisher := t.start(client.Publisher)
	stream.Routes = []client.Route{routeTo(queue)}
	t.must(publisher.Stream(t.bounded(), stream))
	return publisher
}

// backlog makes a queue and has a publisher fill it.
func (t *trial) backlog(count int, arguments amqp.Table) string {
	queue := t.newQueue(arguments)
	t.awaitSettled(t.stream(queue, client.Stream{Count: count}))
	return queue
}

func (t *trial) newQueue(arguments amqp.Table) string {
	queue := "conformance-" + rand.Text()
	t.declare(queue, arguments)
	t.afterwards(func() { _ = t.delete(queue) })
	return queue
}

// transcript is what a process has written so far.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(text)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
