package probe

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
)

// window is the most unanswered messages on one route, so that a queue that is away holds up no other.
const window = 8

// Probes come in two sizes, since a classic queue stores those over 4 KiB apart, and syncs them differently.
const (
	smallBody = 64
	largeBody = 5000
)

// publisher sends to one virtual host through one node, so that each side of a partition has one.
// It tries nothing twice: only what was confirmed is owed.
type publisher struct {
	*Traffic
	name  string
	vhost *vhost
	via   *tap.Tap
	// rounds is how often it still has to try every route. Without any it trickles.
	rounds atomic.Int32
	// unanswered and sent count by route.
	unanswered []atomic.Int32
	sent       []int
}

type attempt struct {
	id      string
	route   int
	phase   phase
	confirm *amqp.DeferredConfirmation
}

func (p *publisher) run(ctx context.Context) {
	for session := 1; ctx.Err() == nil; session++ {
		if connection, hangUp, err := p.dial(ctx, p.via, p.vhost, p.name); err == nil {
			p.logf("%s: %v", p.name, p.publishOn(ctx, connection, strconv.Itoa(session)))
			hangUp()
		}
		pause(ctx, retryPause)
	}
}

func (p *publisher) publishOn(ctx context.Context, connection *amqp.Connection, session string) error {
	channel, err := connection.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		return err
	}
	most := window * len(p.vhost.routes)
	answers, returns, closed := make(chan attempt, most), channel.NotifyReturn(make(chan amqp.Return, most)), channel.NotifyClose(make(chan *amqp.Error, 1))
	open, returned, ticks := map[string]attempt{}, map[string]bool{}, time.Tick(20*time.Millisecond)
	settle := func(a attempt, over bool) {
		acked := a.confirm.Acked()
		for len(returns) > 0 { // a return comes before its confirm
			returned[(<-returns).MessageId] = true
		}
		p.settle(a, session, returned[a.id], acked, over)
		delete(returned, a.id)
		delete(open, a.id)
	}
	// Confirms can arrive together with the end of the link, and theirs are the messages that a crash most likely loses.
	defer func() {
		for _, a := range open {
			settle(a, true)
		}
	}()
	for tick := 0; err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case why := <-closed:
			return fmt.Errorf("the channel closed: %w", why)
		case a := <-answers:
			settle(a, channel.IsClosed())
		case <-ticks:
			tick++
			for _, route := range p.due(tick) {
				if err == nil && p.unanswered[route].Load() < window {
					err = p.publish(channel, session, route, open, answers)
				}
			}
		}
	}
	return err
}

// due lists the routes to try at one tick.
func (p *publisher) due(tick int) (routes []int) {
	const ticksApart = 5
	switch {
	case p.now() == ended:
	case p.rounds.Load() > 0:
		p.rounds.Add(-1)
		for route := range p.vhost.routes {
			routes = append(routes, route)
		}
	case tick%ticksApart == 0:
		routes = append(routes, tick/ticksApart%len(p.vhost.routes))
	}
	return routes
}

func (p *publisher) publish(channel *amqp.Channel, session string, index int, open map[string]attempt, answers chan<- attempt) (err error) {
	size := smallBody
	if p.sent[index]++; p.sent[index]%3 == 0 {
		size = largeBody
	}
	route, a := p.vhost.routes[index], attempt{id: fmt.Sprint(p.name, ".", index+1, ".", p.sent[index]), route: index, phase: p.now()}
	body := fmt.Appendf(nil, "%-*s", size, a.id)
	p.record(history.Event{Type: history.Publish, Client: p.name, Chan: session, ID: a.id, Queues: route.ids, Sum: sum(body)})
	message := amqp.Publishing{MessageId: a.id, DeliveryMode: amqp.Persistent, Headers: amqp.Table(route.Headers), Body: body}
	if a.confirm, err = channel.PublishWithDeferredConfirm(route.Exchange, route.Key, true, false, message); err != nil {
		return err
	}
	open[a.id] = a
	p.unanswered[index].Add(1)
	go func() {
		<-a.confirm.Done()
		answers <- a
	}()
	return nil
}

func (p *publisher) settle(a attempt, session string, returned, acked, closed bool) {
	defer p.unanswered[a.route].Add(-1)
	answer := func(kind history.Type) { p.record(history.Event{Type: kind, Client: p.name, Chan: session, ID: a.id}) }
	if returned {
		answer(history.Return)
	}
	if !acked {
		if !closed { // the library tells a closed channel as a nack
			answer(history.Nack)
		}
		return
	}
	answer(history.Confirm)
	for _, q := range p.vhost.routes[a.route].queues {
		if returned {
			q.returned.Add(1)
		} else {
			q.confirmed[a.phase].Add(1)
		}
	}
}

func sum(body []byte) string { return strconv.FormatUint(uint64(crc32.ChecksumIEEE(body)), 16) }
