package publisher

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

const (
	retryDelay       = 100 * time.Millisecond
	handshakeTimeout = 5 * time.Second
	closeTimeout     = time.Second
)

// Link is a connection to the broker that comes back by itself.
type Link struct {
	settings Settings

	mu          sync.Mutex
	connection  *amqp.Connection
	up          chan struct{} // closed while there is a connection
	problem     error
	connections int
	blocked     int
	declared    map[string]bool // queues seen on this connection
}

func newLink(settings Settings) *Link {
	return &Link{settings: settings, up: make(chan struct{}), problem: errors.New("still connecting")}
}

func (l *Link) maintain(ctx context.Context) {
	repeat(ctx, "connection", func() error {
		connection, err := l.dial()
		if err == nil {
			err = l.hold(connection)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.problem = err
		return err
	})
}

func (l *Link) dial() (*amqp.Connection, error) {
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(l.settings.Name)
	return amqp.DialConfig("amqp://"+net.JoinHostPort(l.settings.host, strconv.Itoa(l.settings.port)), amqp.Config{
		SASL:       []amqp.Authentication{&amqp.PlainAuth{Username: l.settings.username, Password: l.settings.password}},
		Vhost:      l.settings.vhost,
		Heartbeat:  l.settings.heartbeat,
		Properties: properties,
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := amqp.DefaultDial(handshakeTimeout)(network, address) // Go sets no-delay itself
			return closingSocket{socket}, err
		},
	})
}

// closingSocket closes itself when a read fails. After missed heartbeats the library waits for
// writers before it closes the socket, and on a silent link a writer may never return.
type closingSocket struct{ net.Conn }

func (s closingSocket) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	if err != nil {
		_ = s.Close()
	}
	return n, err
}

// hold offers a connection until it ends, and says why it did.
func (l *Link) hold(connection *amqp.Connection) error {
	closed := connection.NotifyClose(make(chan *amqp.Error, 1))
	alarms := connection.NotifyBlocked(make(chan amqp.Blocking, 16))
	log.Print("connected")
	l.mu.Lock()
	l.connection, l.declared = connection, map[string]bool{}
	l.connections++
	close(l.up)
	l.mu.Unlock()

	for alarm := range alarms {
		if alarm.Active {
			log.Printf("blocked: %s", alarm.Reason)
			l.mu.Lock()
			l.blocked++
			l.mu.Unlock()
		}
	}
	l.mu.Lock()
	l.connection, l.up = nil, make(chan struct{})
	l.mu.Unlock()
	return CloseReason(closed)
}

// CloseReason waits for a close notification and gives it as an error.
func CloseReason(closed <-chan *amqp.Error) error {
	if reason := <-closed; reason != nil {
		return reason
	}
	return amqp.ErrClosed
}

// withChannel waits for a connection and lends a new channel to use.
func (l *Link) withChannel(ctx context.Context, use func(*amqp.Channel) error) error {
	for ctx.Err() == nil {
		l.mu.Lock()
		connection, up := l.connection, l.up
		l.mu.Unlock()
		if connection != nil {
			channel, err := connection.Channel()
			if err != nil {
				return err
			}
			defer channel.Close()
			return use(channel)
		}
		select {
		case <-up:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Keep calls use with one new channel after another, until ctx ends.
func (l *Link) Keep(ctx context.Context, what string, use func(*amqp.Channel) error) {
	repeat(ctx, what, func() error { return l.withChannel(ctx, use) })
}

func repeat(ctx context.Context, what string, attempt func() error) {
	for logged := ""; ctx.Err() == nil; {
		if err := attempt(); err != nil && ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			log.Printf("%s: %s", what, logged)
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
	}
}

// EnsureQueue declares a durable queue unless one of that name exists, of whatever type.
func (l *Link) EnsureQueue(ctx context.Context, name string) error {
	l.mu.Lock()
	known := l.connection != nil && l.declared[name]
	l.mu.Unlock()
	if known {
		return nil
	}
	err := l.withChannel(ctx, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		err = l.withChannel(ctx, func(channel *amqp.Channel) error {
			_, err := channel.QueueDeclare(name, true, false, false, false, nil)
			return err
		})
	}
	if err == nil {
		l.mu.Lock()
		l.declared[name] = true
		l.mu.Unlock()
	}
	return err
}

// ForgetQueue makes the next EnsureQueue ask the broker again.
func (l *Link) ForgetQueue(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.declared, name)
}

// silence explains why the broker has given no answer in time.
func (l *Link) silence() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.connection == nil {
		return fmt.Errorf("not connected to the broker: %w", l.problem)
	}
	return errNoConfirm
}

func (l *Link) describe(health *contract.Health) {
	l.mu.Lock()
	defer l.mu.Unlock()
	health.Connected, health.Connections, health.Blocked = l.connection != nil, l.connections, l.blocked
}

func (l *Link) close() {
	l.mu.Lock()
	connection := l.connection
	l.mu.Unlock()
	if connection != nil {
		_ = connection.CloseDeadline(time.Now().Add(closeTimeout)) // the process ends either way
	}
}
