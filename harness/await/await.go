// Package await waits for a condition, and on a timeout says what it waited for and what it last saw.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrTimeout marks a condition that did not come true in time.
var ErrTimeout = errors.New("timed out")

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// Hopeless marks an error after which the condition can no longer come true.
func Hopeless(err error) error { return hopeless{err} }

// Until calls probe until it returns nil. A probe's error describes what it saw instead.
func Until(ctx context.Context, limit time.Duration, what string, probe func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var saw error
	for {
		began := time.Now()
		err := probe(bounded)
		if err == nil {
			return nil
		}
		if errors.As(err, &hopeless{}) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if saw == nil || bounded.Err() == nil {
			saw = err
		}
		select {
		case <-time.After(pause(time.Since(began))):
		case <-bounded.Done():
			if ctx.Err() != nil {
				return fmt.Errorf("waiting for %s: %w; last saw: %s", what, context.Cause(ctx), saw.Error())
			}
			return fmt.Errorf("%w after %s waiting for %s; last saw: %w", ErrTimeout, limit, what, saw)
		}
	}
}

// pause grows with a probe's cost, so that polling never starves the brokers of CPU.
func pause(cost time.Duration) time.Duration {
	return min(max(2*cost, 10*time.Millisecond), 250*time.Millisecond)
}
