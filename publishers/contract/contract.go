// Package contract holds the JSON that the harness and a client of any language exchange over
// HTTP. The harness fills in defaults and checks limits, so that clients need not.
package contract

import "time"

// The paths that a client serves only when the harness has started it. All take a POST.
const (
	StreamPath      = "/stream"
	RatePath        = "/stream/rate"
	EndStreamPath   = "/stream/end"
	TaskRoutesPath  = "/task/routes"
	SubscribePath   = "/subscription"
	PacePath        = "/subscription/pace"
	UnsubscribePath = "/subscription/end"
)

// The queues behind POST /publish/:message and POST /task.
const (
	PublishQueue = "publisher"
	TaskQueue    = "task_queue"
)

// Limits that every client shares.
const (
	MaxWindow      = 10_000
	MaxTargetBytes = 8192
	MaxBodyBytes   = 1 << 20
	// ConfirmTimeout is how long a message that is sent only once waits for a link and its confirm.
	ConfirmTimeout = 5 * time.Second
)

// DirectReplyTo is the broker's pseudo-queue for replies. It is read with auto-ack.
const DirectReplyTo = "amq.rabbitmq.reply-to"

// Paused is the rate at which a stream makes no new messages.
const Paused = -1

// Health is the answer to GET /health.
type Health struct {
	Connected   bool `json:"connected"`
	Connections int  `json:"connections"` // opened so far
	Blocked     int  `json:"blocked"`     // connection.blocked frames seen so far
	Streaming   bool `json:"streaming"`   // the stream has messages still to make
	Unconfirmed int  `json:"unconfirmed"` // in flight, or waiting to be sent
	Subscribed  bool `json:"subscribed"`  // the broker has accepted the current subscription
	Held        int  `json:"held"`        // delivered and not yet finished
}

// Route says where a message is sent.
type Route struct {
	Exchange string         `json:"exchange"`
	Key      string         `json:"key"`
	Headers  map[string]any `json:"headers,omitempty"`
	Priority int            `json:"priority,omitzero"`
	// Expiration is a TTL in milliseconds. The checks take it that it can run out within the run.
	Expiration string `json:"expiration,omitzero"`
	// Queues is where the message should arrive. It is only copied to the publish event.
	Queues []string `json:"queues,omitempty"`
}

// TaskRoutes replaces task_queue as the destination of POST /task. They are used in turn.
type TaskRoutes struct {
	Routes []Route `json:"routes"`
}

// Stream is a flow of generated messages with many confirms in flight.
type Stream struct {
	Routes []Route `json:"routes"` // used in turn
	Count  int     `json:"count"`  // 0: until it is ended
	Rate   int     `json:"rate"`   // a second; 0: as fast as the window allows
	Window int     `json:"window"` // unconfirmed messages at most; 250 by default
	Size   int     `json:"size"`   // body bytes, but never fewer than the id has; 64 by default

	Transient bool `json:"transient"`
	Mandatory bool `json:"mandatory"`
	// NoRetry is a careless publisher: it sends nothing twice, and records what was unconfirmed at
	// a cut link as confirmed, with "assumed":true.
	NoRetry bool `json:"no_retry"`
	// Reorder makes messages in pairs that share a route, and sends each pair the wrong way round.
	Reorder bool `json:"reorder"`
	// ReplyTo makes each message a request whose correlation id is its id. See Subscription.Caller.
	ReplyTo string `json:"reply_to"`
}

// Rate changes the rate of a running stream.
type Rate struct {
	Rate int `json:"rate"`
}

// Subscription tells a consumer what to read and how to treat it.
type Subscription struct {
	Queue     string         `json:"queue"`
	Prefetch  int            `json:"prefetch"` // 100 by default
	AutoAck   bool           `json:"auto_ack"`
	Print     bool           `json:"print"`
	Hold      bool           `json:"hold"`
	Work      time.Duration  `json:"work_ns"`
	Arguments map[string]any `json:"arguments,omitempty"`
	// Declare makes the queue, durable, if it is missing. Otherwise the consumer waits for it.
	Declare bool `json:"declare"`
	// Stream reads from the first offset, and after a reconnect from behind the last one seen.
	Stream bool `json:"stream"`

	RequeueEvery int `json:"requeue_every"` // hands back every nth delivery
	RejectEvery  int `json:"reject_every"`  // refuses every nth delivery for good
	// RejectUntil refuses a message until x-death shows that many rejections from this queue.
	RejectUntil int `json:"reject_until"`
	// Poison names a header. A message that has it is handed back every time.
	Poison string `json:"poison"`

	Forward *Forward `json:"forward,omitzero"`
	// Reply answers each request at its reply_to, with its id, body and correlation id, and
	// acknowledges after the confirm. A direct reply gets no confirm line, because it may be lost.
	Reply bool `json:"reply"`
	// Caller reads the replies to this same process's Stream, and records each under its correlation
	// id. Someone else's reply is recorded as coming from "QUEUE at CLIENT", where nothing was sent.
	Caller bool `json:"caller"`
	// FirstTry starts the range of `try` numbers that is this subscription's alone. The harness sets it.
	FirstTry int `json:"first_try"`
}

// Forward makes a consumer a pipeline stage: it publishes what it has worked on, acknowledges
// after the confirm, and hands the delivery back if there is none.
type Forward struct {
	Route Route `json:"route"`
	// AckFirst is the pitfall: the stage acknowledges before it works and publishes.
	AckFirst bool `json:"ack_first"`
	// Batch is how many deliveries at most are published before waiting for confirms; 1 by default.
	Batch int `json:"batch"`
	// NewID publishes a new message whose `cause` is the delivered one, not the same id again.
	NewID bool `json:"new_id"`
}

// Pace changes how a running subscription works.
type Pace struct {
	Work time.Duration `json:"work_ns"` // for each message, one at a time
	Hold bool          `json:"hold"`    // deliveries are taken and recorded, and none is finished
}
