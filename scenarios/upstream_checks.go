package scenarios

import (
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/history"
)

// requeuedComesNext judges a run whose only consumer has a prefetch of 1.
type requeuedComesNext struct {
	handedBack string
	judged     int
	violation  error
}

func (c *requeuedComesNext) Observe(event *history.Event) {
	switch {
	case event.Type == history.Requeue:
		c.handedBack = event.ID
	case event.Type == history.Deliver && c.handedBack != "":
		if c.judged++; event.ID != c.handedBack && c.violation == nil {
			c.violation = fmt.Errorf("%s was handed back, and %s came next", c.handedBack, event.ID)
		}
		c.handedBack = ""
	}
}

func (c *requeuedComesNext) Conclude() (int, error) { return c.judged, c.violation }

// nackedStaysAway judges a run in which no message is sent twice.
type nackedStaysAway struct{ nacked, delivered []string }

func (c *nackedStaysAway) Observe(event *history.Event) {
	switch event.Type {
	case history.Nack:
		c.nacked = append(c.nacked, event.ID)
	case history.Deliver:
		c.delivered = append(c.delivered, event.ID)
	}
}

func (c *nackedStaysAway) Conclude() (int, error) {
	for _, id := range c.nacked {
		if slices.Contains(c.delivered, id) {
			return len(c.nacked), fmt.Errorf("%s was nacked and delivered", id)
		}
	}
	return len(c.nacked), nil
}
