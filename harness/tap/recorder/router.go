package recorder

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

const (
	maxCachedBytes = 1 << 20
	// A publish to this prefix, and a subscription to it, are RPC replies that touch no queue.
	directReplyTo = "amq.rabbitmq.reply-to"
)

// route is where a message goes. Messages that go the same way share one.
type route struct {
	ids         []string // the judged queues that it is owed to
	deadLetters []string // the judged queues that dead-lettering may take it to
	classic     bool     // one of them is a classic queue, the only kind that drops transient messages at a restart
	unroutable  bool
	unknown     bool // it may go elsewhere too
	largestBody uint64
}

// router keeps the model up to date, and says where each publish goes.
type router struct {
	model  *topology.Model
	broker topology.Broker
	doubt  func(format string, args ...any)
	queues map[string]*queue

	cache       map[string]*route // by destination and headers
	cachedBytes int
	cachedAt    int // the model's changes
	shared      map[string]*route

	rerouting race // a message in it may reach a queue that the model did not name
}

func newRouter(config Config, doubt func(string, ...any)) *router {
	return &router{
		model: topology.NewModel(config.Definitions), broker: config.Broker, doubt: doubt,
		queues: map[string]*queue{}, cache: map[string]*route{}, shared: map[string]*route{},
	}
}

// find takes the virtual host, exchange and key as three short strings in a row, and then the headers' fields.
func (r *router) find(destination []byte) *route {
	if r.cachedAt != r.model.Changes() || r.cachedBytes > maxCachedBytes {
		clear(r.cache)
		r.cachedAt, r.cachedBytes = r.model.Changes(), 0
	}
	found := r.cache[string(destination)]
	if found == nil {
		d := wire.NewDecoder(destination)
		found = r.work(topology.Message{
			Vhost: string(d.ShortString()), Exchange: string(d.ShortString()), Key: string(d.ShortString()), Headers: arguments(d.Fields(), true),
		})
		r.cache[string(destination)] = found
		r.cachedBytes += len(destination)
	}
	return found
}

func (r *router) work(message topology.Message) *route {
	found, seen := &route{ids: []string{}}, map[[2]string]bool{}
	names := r.route(message, found)
	found.unroutable = len(names) == 0 && !found.unknown && !strings.HasPrefix(message.Key, directReplyTo)
	for _, name := range names {
		q := r.queue(message.Vhost, name)
		if q.fed = true; !q.Temporary {
			found.ids = append(found.ids, q.ID)
			found.classic = found.classic || q.Settings.Type == topology.Classic
		}
		r.followDeadLetters(q, message, found, seen)
	}
	slices.Sort(found.deadLetters)
	found.deadLetters = slices.Compact(found.deadLetters)
	return r.share(found)
}

func (r *router) share(found *route) *route {
	signature := fmt.Sprintf("%q %q %t %t %t", found.ids, found.deadLetters, found.classic, found.unroutable, found.unknown)
	if r.shared[signature] == nil {
		r.shared[signature] = found
	}
	return r.shared[signature]
}

func (r *router) route(message topology.Message, found *route) []string {
	names, err := r.model.Route(message)
	if errors.Is(err, topology.ErrCannotModel) {
		found.unknown = true
		r.doubt("%v", err)
	}
	return names
}

func (r *router) followDeadLetters(from *queue, message topology.Message, found *route, seen map[[2]string]bool) {
	visit := [2]string{from.ID, message.Key}
	if from.Settings.DeadLetter == nil || seen[visit] {
		return
	}
	seen[visit] = true
	message = from.Settings.DeadLetter.Redirect(message)
	names, targets := r.route(message, found), []string{}
	for _, name := range names {
		to := r.queue(message.Vhost, name)
		if to.fed = true; !to.Temporary {
			targets = append(targets, to.ID)
		}
		r.followDeadLetters(to, message, found, seen)
	}
	found.deadLetters = append(found.deadLetters, targets...)
	from.noteDeadLetters(targets, len(names) > 0)
}

// queue gives the state of a queue, which a name keeps for the whole run.
func (r *router) queue(vhost, name string) *queue {
	id := QueueID(vhost, name)
	if r.queues[id] == nil {
		r.queues[id] = &queue{ID: id, Vhost: vhost, Name: name}
		r.describe(r.queues[id])
	}
	return r.queues[id]
}

func (r *router) describe(q *queue) {
	declared, exists := r.model.Queue(q.Vhost, q.Name)
	q.Temporary = declared.Exclusive || declared.AutoDelete || strings.HasPrefix(q.Name, "amq.")
	q.autoDelete = declared.AutoDelete
	var err error
	if q.Settings, err = r.model.Settings(q.Vhost, q.Name, r.broker); err != nil && exists {
		r.doubt("the settings of queue %q are not known: %v", q.ID, err)
	}
}

func (r *router) used() []*queue {
	var used []*queue
	for _, id := range slices.Sorted(maps.Keys(r.queues)) {
		if q := r.queues[id]; q.fed {
			used = append(used, q)
		}
	}
	return used
}

func (r *router) largestBody(q *queue) (largest uint64) {
	if q.Settings.MaxLengthBytes == nil {
		return 0
	}
	for _, route := range r.shared {
		if slices.Contains(route.ids, q.ID) || slices.Contains(route.deadLetters, q.ID) {
			largest = max(largest, route.largestBody)
		}
	}
	return largest
}

// arguments turns a table into the model's values. The broker compares a header's timestamp in milliseconds.
func arguments(table wire.Table, asHeaders bool) topology.Arguments {
	converted := make(topology.Arguments, len(table))
	for _, field := range table {
		if stamp, ok := field.Value.(wire.Timestamp); ok && asHeaders {
			field.Value = stamp * 1000
		}
		converted[field.Name] = field.Value
	}
	return converted
}
