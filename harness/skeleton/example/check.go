package main

import (
	"fmt"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/history"
)

// deliveredAtMost is the rule of a consumer that gives up on a message which keeps coming back.
func deliveredAtMost(times int) harness.Check {
	return &deliveryCount{most: times, seen: map[string]int{}}
}

type deliveryCount struct {
	most      int
	seen      map[string]int
	violation error
}

func (d *deliveryCount) Observe(event *history.Event) {
	if event.Type != history.Deliver {
		return
	}
	if d.seen[event.ID]++; d.seen[event.ID] > d.most {
		d.violation = fmt.Errorf("%s was delivered %d times", event.ID, d.seen[event.ID])
	}
}

func (d *deliveryCount) Conclude() (judged int, violation error) { return len(d.seen), d.violation }
