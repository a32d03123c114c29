// Package interop sends values through a real broker from every client to every client, and compares what arrives.
package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/client"
)

// Clients lists the built-in clients. Ruby is Missing where it or Bunny is.
func Clients(ctx context.Context, runtimes *client.Runtimes) []Client {
	var clients []Client
	for _, language := range []client.Language{client.Go, client.Node, client.Python, client.Ruby} {
		clients = append(clients, NewClient(runtimes, language))
	}
	clients[len(clients)-1].Missing = client.FindRuby(ctx)
	return clients
}

// NewClient runs a language's adapter.
func NewClient(runtimes *client.Runtimes, language client.Language) Client {
	return Client{Name: language.String(), Command: func() (*exec.Cmd, error) { return runtimes.Command(language, client.Adapter) }}
}

// trial is one run's processes and connection.
type trial struct {
	reference *reference
	adapters  []*adapter
	names     []string // of all who take part: the reference, and then the adapters
	bodyFile  string
	declared  map[route]bool
}

// Run tries every case between all clients. It needs a virtual host of its own, and leaves its queues there.
// An error means that the harness, the broker or an adapter's side of the protocol failed, and there is no result.
func Run(ctx context.Context, broker client.Broker, clients []Client, cases []Case) (*Matrix, error) {
	began := time.Now()
	if len(cases) == 0 {
		return nil, errors.New("there are no cases to try")
	}
	dir, err := os.MkdirTemp("", "stoat-interop-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	link, err := dial(ctx, broker)
	if err != nil {
		return nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	t := &trial{reference: &reference{link, broker}, names: []string{Reference}, bodyFile: filepath.Join(dir, "body"), declared: map[route]bool{}}
	defer t.close()
	matrix, err := t.start(ctx, clients, dir)
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		if err := t.try(ctx, c, matrix); err != nil {
			return nil, fmt.Errorf("the case %q: %w", c.Name, err)
		}
	}
	matrix.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return matrix, nil
}

func (t *trial) start(ctx context.Context, clients []Client, dir string) (*Matrix, error) {
	parties := make([]Party, len(clients))
	var starting errgroup.Group
	for i, c := range clients {
		if parties[i].Name = c.Name; c.Missing != nil {
			parties[i].NotRun = c.Missing.Error()
			continue
		}
		a := &adapter{Client: c, environment: t.reference.broker.Environment(), dir: dir, patience: patience}
		t.adapters, t.names = append(t.adapters, a), append(t.names, c.Name)
		starting.Go(func() error {
			err := a.start(ctx)
			parties[i].Greeting = a.greeting
			return err
		})
	}
	err := starting.Wait()
	broker := Party{Name: Reference, Library: "rabbitmq", Version: t.reference.version}
	return newMatrix(append(parties, broker)), err
}

func (t *trial) close() {
	for _, a := range t.adapters {
		a.stop()
	}
	t.reference.close()
}

func (t *trial) try(ctx context.Context, c Case, matrix *Matrix) error {
	if !t.declared[c.route] {
		if err := t.reference.declare(c.route, t.names); err != nil {
			return err
		}
		t.declared[c.route] = true
	}
	body := c.body()
	if c.where == "body" {
		c.expected = scalar("body", digest(body))
	}
	if err := os.WriteFile(t.bodyFile, body, 0o600); err != nil {
		return err
	}
	journeys := map[string]journey{}
	for i, name := range t.names {
		var sender *adapter
		if i > 0 {
			sender = t.adapters[i-1]
		}
		failed, err := t.send(ctx, sender, c, body)
		j := journey{failure: failed}
		if err == nil && !failed.happened() {
			j.seen, err = t.receive(ctx, c)
		}
		if err != nil {
			return fmt.Errorf("from %s: %w", name, err)
		}
		journeys[name] = j
	}
	matrix.add(c, journeys)
	return nil
}

// send has an adapter, or the reference if that is nil, put one copy into every receiver's queue.
func (t *trial) send(ctx context.Context, sender *adapter, c Case, body []byte) (failed failure, err error) {
	if err := t.reference.clear(c.route, t.names); err != nil {
		return failed, err
	}
	if sender == nil {
		failed, err = t.reference.send(ctx, c.message, body)
	} else {
		failed, err = sender.send(ctx, c.message, t.bodyFile)
	}
	if err != nil || failed.happened() {
		return failed, err
	}
	if arrived, err := t.reference.follow(ctx, c.route, t.names); arrived || err != nil {
		return failed, err
	}
	lost := errors.New("it reported the message as sent, and nothing arrived")
	if sender == nil {
		return failed, lost
	}
	return failure{Crashed, lost.Error()}, sender.countSilence(lost)
}

// receive has everyone read their copy, at the same time.
func (t *trial) receive(ctx context.Context, c Case) (map[string]sight, error) {
	arrivals, failures := make([]arrival, len(t.names)), make([]failure, len(t.names))
	var reading errgroup.Group
	reading.Go(func() (err error) {
		arrivals[0], err = t.reference.receive(c.route.queue(Reference))
		return err
	})
	for i, a := range t.adapters {
		reading.Go(func() (err error) {
			arrivals[i+1], failures[i+1], err = a.receive(ctx, c.route.queue(a.Name))
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	onWire, seen := c.pick(arrivals[0]), map[string]sight{}
	for i, name := range t.names {
		value := c.pick(arrivals[i])
		if c.where == "x-death" && len(onWire.Items) > 0 {
			value = withoutMoment(value, onWire.Items[0].Fields["time"])
		}
		seen[name] = sight{failures[i], canonical(value)}
	}
	return seen, nil
}

// withoutMoment keeps the clock out of results and baselines.
func withoutMoment(value, moment Value) Value {
	return mapScalars(value, func(s Value) Value {
		if s.Type == "timestamp" && s.Text == moment.Text {
			return momentOfDeath()
		}
		return s
	})
}
