// Package consumer is the Go consumer.
package consumer

import (
	"context"
	"errors"
	"sync"

	"github.com/stoat-harness/stoat/publishers/contract"
	"github.com/stoat-harness/stoat/publishers/go/publisher"
)

// consumer has one subscription at most.
type consumer struct {
	program *publisher.Program

	mu      sync.Mutex
	current *subscription
}

// Main runs the consumer and ends the process.
func Main() {
	publisher.Run("consumer", 4001, func(_ context.Context, program *publisher.Program) func(*contract.Health) {
		c := &consumer{program: program}
		publisher.Control(program, contract.SubscribePath, c.subscribe)
		publisher.Control(program, contract.PacePath, c.pace)
		publisher.Control(program, contract.UnsubscribePath, c.unsubscribe)
		if settings := program.Settings; !settings.Harnessed() {
			c.current = subscribe(program, contract.Subscription{Queue: settings.Queue, Prefetch: settings.Prefetch, Print: true, Declare: true})
		}
		return c.describe
	})
}

func (c *consumer) subscribe(order contract.Subscription) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		return errors.New("there is a subscription already")
	}
	c.current = subscribe(c.program, order)
	return nil
}

func (c *consumer) subscription() *subscription {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

func (c *consumer) pace(pace contract.Pace) error {
	current := c.subscription()
	if current == nil {
		return errors.New("there is no subscription")
	}
	current.worker.change(func() { current.worker.pace = pace })
	return nil
}

func (c *consumer) unsubscribe(struct{}) error {
	if current := c.subscription(); current != nil {
		current.end()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.current == current {
			c.current = nil
		}
	}
	return nil
}

func (c *consumer) describe(health *contract.Health) {
	if current := c.subscription(); current != nil {
		health.Subscribed, health.Held = current.subscribed.Load(), current.worker.holding()
	}
}
