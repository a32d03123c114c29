package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Target is where messages are sent: a *Queue, through the default exchange, or Routes.
type Target interface {
	fmt.Stringer
	routes() Routes
}

func (q *Queue) routes() Routes { return To("", q.name) }
func (q *Queue) String() string { return q.name }

// Routes are used in turn, and their messages are mandatory. The model says which queues each is owed to.
type Routes []client.Route

// To has a route for each key, or one with an empty key. The default exchange is "".
func To(exchange string, keys ...string) (routes Routes) {
	if len(keys) == 0 {
		keys = []string{""}
	}
	for _, key := range keys {
		routes = append(routes, client.Route{Exchange: exchange, Key: key})
	}
	return routes
}

// Like has a route for each message, such as those that topology.Model.RouteTo finds.
func Like(messages ...topology.Message) (routes Routes) {
	for _, message := range messages {
		routes = append(routes, client.Route{Exchange: message.Exchange, Key: message.Key, Headers: message.Headers})
	}
	return routes
}

// And adds more routes.
func (routes Routes) And(more ...Routes) Routes { return slices.Concat(routes, slices.Concat(more...)) }

// With gives the messages headers.
func (routes Routes) With(headers topology.Arguments) Routes {
	return routes.changed(func(route *client.Route) { route.Headers = headers })
}

// Expiring gives the messages a TTL of their own.
func (routes Routes) Expiring(ttl time.Duration) Routes {
	return routes.changed(func(route *client.Route) { route.Expiration = strconv.FormatInt(ttl.Milliseconds(), 10) })
}

// AtPriorities has each route once for each priority.
func (routes Routes) AtPriorities(priorities ...int) (all Routes) {
	for _, priority := range priorities {
		all = all.And(routes.changed(func(route *client.Route) { route.Priority = priority }))
	}
	return all
}

func (routes Routes) changed(change func(*client.Route)) Routes {
	routes = slices.Clone(routes)
	for i := range routes {
		change(&routes[i])
	}
	return routes
}

func (routes Routes) routes() Routes { return routes }

func (routes Routes) String() string {
	if len(routes) == 1 {
		return fmt.Sprintf("exchange %q with key %q", routes[0].Exchange, routes[0].Key)
	}
	return fmt.Sprint(len(routes), " routes")
}

func (r *Run) message(route client.Route) topology.Message {
	return topology.Message{Vhost: r.vhost, Exchange: route.Exchange, Key: route.Key, Headers: route.Headers}
}

// resolve fills in the queues of a target's routes, and notes that they are in use.
func (r *Run) resolve(target Target, bodySize int) []client.Route {
	ginkgo.GinkgoHelper()
	if len(target.routes()) == 0 {
		r.must(errors.New("the target has no route"))
	}
	var failure error
	routes := target.routes().changed(func(route *client.Route) {
		queues, err := r.plan.model().Route(r.message(*route))
		route.Queues, failure = queues, errors.Join(failure, err)
	})
	r.must(failure)
	r.plan.routes, r.plan.largestBody = append(r.plan.routes, routes...), max(r.plan.largestBody, bodySize)
	return routes
}

// probeRoutes has a new publisher try each route of those that began before the last heal.
// Nothing tells on which side of the heal their own messages fell.
func (r *Run) probeRoutes() {
	ginkgo.GinkgoHelper()
	var routes Routes
	seen := map[string]bool{}
	for _, c := range r.allClients() {
		for _, route := range c.work.stream.Routes {
			if key := fmt.Sprint(route); c.work.stream.Mandatory && !c.steady() && route.Exchange != "" && !seen[key] {
				routes, seen[key] = append(routes, route), true
			}
		}
	}
	if len(routes) > 0 {
		r.Backlog(routes, len(routes), Publishers(Go))
	}
}

// steady says whether all of a client's life came after the last heal.
func (c *Client) steady() bool { return c.faultsBefore == len(c.run.faults) }

// markSteady turns on check.Routing for the publishers whose returns no fault can explain.
func (r *Run) markSteady() {
	for _, c := range r.allClients() {
		if c.work.stream.Mandatory && c.steady() {
			r.history.Record(history.Event{Type: history.Steady, Client: c.Process().Name()})
		}
	}
}
