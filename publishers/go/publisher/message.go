package publisher

import (
	"maps"
	"math"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// TryHeader carries the number of the attempt.
const TryHeader = "try"

// Route is a contract.Route with everything encoded that its messages share.
type Route struct {
	contract.Route
	headers amqp.Table
	fields  string // of its publish lines
}

// NewRoute prepares a route.
func NewRoute(route contract.Route) *Route {
	fields := Field("queues", append([]string{}, route.Queues...))
	if route.Priority > 0 {
		fields += `,"priority":` + strconv.Itoa(route.Priority)
	}
	if route.Expiration != "" {
		fields += `,"expires":true`
	}
	return &Route{route, Table(route.Headers), fields}
}

func newRoutes(given []contract.Route) (routes []*Route) {
	for _, route := range given {
		routes = append(routes, NewRoute(route))
	}
	return routes
}

// Message is something to publish.
type Message struct {
	Route     *Route
	ID        string // the outbox gives a new one if it is empty
	Try       int    // of the next attempt; 1 if it is 0
	Body      []byte
	Cause     string // the id of the delivery that led to it
	Mandatory bool

	CorrelationID string
	Unpromised    bool // its confirm does not mean that it will arrive, and is not recorded

	replyTo   string
	transient bool
	careless  bool
	overtakes bool // goes on the wire before the message that was handed over before it

	serial  int
	idField string
	outcome chan error // only for a message that is sent once
}

func (m *Message) publishing() amqp.Publishing {
	headers := amqp.Table{}
	maps.Copy(headers, m.Route.headers)
	headers[TryHeader] = int64(m.Try)
	mode := amqp.Persistent
	if m.transient {
		mode = amqp.Transient
	}
	return amqp.Publishing{
		MessageId: m.ID, Headers: headers, DeliveryMode: mode, Body: m.Body,
		Priority: uint8(m.Route.Priority), Expiration: m.Route.Expiration,
		CorrelationId: m.CorrelationID, ReplyTo: m.replyTo,
	}
}

// Table turns a JSON object into an AMQP table, with whole numbers as integers.
func Table(object map[string]any) amqp.Table {
	table := make(amqp.Table, len(object))
	for name, value := range object {
		table[name] = fieldValue(value)
	}
	return table
}

func fieldValue(value any) any {
	switch value := value.(type) {
	case float64:
		if value == math.Trunc(value) {
			return int64(value)
		}
	case map[string]any:
		return Table(value)
	case []any:
		values := make([]any, len(value))
		for i, element := range value {
			values[i] = fieldValue(element)
		}
		return values
	}
	return value
}

// Integer reads a header of any integer width, because each library picks its own.
func Integer(value any) (int, bool) {
	switch value := value.(type) {
	case int8:
		return int(value), true
	case uint8:
		return int(value), true
	case int16:
		return int(value), true
	case uint16:
		return int(value), true
	case int32:
		return int(value), true
	case uint32:
		return int(value), true
	case int64:
		return int(value), true
	}
	return 0, false
}
