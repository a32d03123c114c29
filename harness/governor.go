package harness

import (
	"context"
	"time"

	"github.com/stoat-harness/stoat/harness/client"
)

// Consumers that keep up leave a fault nothing to lose, and a queue that drains synchronises its
// mirrors by itself. So from just before a fault until its replicas are recorded, consumers slow
// down as the confirmed backlog shrinks. Each step leaves room for the governor to be late.
const (
	fullSpeedReserve = 5000
	briskReserve     = 1000
	leastReserve     = 300
)

// idleRate is each publisher's messages a second while the scenario waits for something else.
// Full speed would take the CPU that a booting node needs, and pile up messages that prove nothing more.
const idleRate = 100

// govern keeps one process at the speed that the scenario needs now.
func (c *Client) govern(process *client.Process) {
	rate, pace := -2, client.Pace{Work: -1} // neither is a real order, so the first is always sent
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-c.run.ctx.Done():
			return
		case <-process.Done():
			return
		case <-tick:
		}
		// An order that fails, as it does to a frozen client, is given again at the next tick.
		ctx, cancel := context.WithTimeout(c.run.ctx, time.Second)
		c.orders.Lock()
		if c.role == client.Consumer && !c.retired {
			if wanted := c.pace(); wanted != pace && process.Pace(ctx, wanted) == nil {
				pace = wanted
			}
		}
		if len(c.work.stream.Routes) > 0 && c.work.stream.Count == 0 && !c.work.forms && !c.retired && !c.hungUp {
			if wanted := c.rate(); wanted != rate && process.SetRate(ctx, wanted) == nil {
				rate = wanted
			}
		}
		c.orders.Unlock()
		cancel()
	}
}

func (c *Client) rate() int {
	if stream := c.work.stream; stream.Rate > 0 || stream.Count > 0 || c.run.tally.inAHurry() {
		return stream.Rate
	}
	return idleRate
}

func (c *Client) pace() client.Pace {
	pace := client.Pace{Work: c.work.subscription.Work, Hold: c.work.subscription.Hold}
	switch reserve, kept := c.run.tally.reserve(c.work.subscription.Queue); {
	case !kept || reserve > fullSpeedReserve:
	case reserve > briskReserve:
		pace.Work = max(pace.Work, time.Millisecond)
	case reserve > leastReserve:
		pace.Work = max(pace.Work, 20*time.Millisecond)
	default:
		pace.Hold = true
	}
	return pace
}
