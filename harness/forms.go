package harness

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// visitors is how many forms one publisher is sent at once.
const visitors = 16

// forms is the load of a publisher that is fed over HTTP.
type forms struct {
	sent, accepted atomic.Int64
	ended          atomic.Bool
	visiting       sync.WaitGroup
}

// submitForms posts forms to the client's process until it dies or retires. One that is refused is not sent again.
func (c *Client) submitForms(ctx context.Context) error {
	r, process, routes := c.run, c.Process(), c.work.stream.Routes
	if c.work.stream.Mandatory || routes[0].Key != contract.TaskQueue {
		if err := process.RouteTasks(ctx, routes...); err != nil {
			return err
		}
	}
	for range visitors {
		c.forms.visiting.Go(func() {
			for !c.forms.ended.Load() {
				rest := visitors * time.Second / idleRate
				if process.Task(r.ctx, fmt.Sprint("form ", c.forms.sent.Add(1))) == nil {
					if c.forms.accepted.Add(1); r.tally.inAHurry() {
						rest = 0
					}
				}
				select {
				case <-r.ctx.Done():
					return
				case <-process.Done():
					return
				case <-time.After(rest):
				}
			}
		})
	}
	return nil
}

func (f *forms) end() {
	f.ended.Store(true)
	f.visiting.Wait()
}

// expectFormsConfirmed ties the HTTP answers to the history, which knows only confirms.
func (c *Client) expectFormsConfirmed() {
	accepted, confirms := int(c.forms.accepted.Load()), c.sum(func(t *clientTally) int { return t.confirms })
	c.run.Expect(fmt.Sprintf("%s accepts only forms that are confirmed", c), accepted > 0 && accepted <= confirms,
		fmt.Sprintf("%d sent, %d accepted, %d confirmed", c.forms.sent.Load(), accepted, confirms))
}
