// Package history defines the events of a run, and reads and writes them as JSON Lines.
package history

// Format is the version of the history format that this release writes.
const Format = 1

// Type says what an event records.
type Type string

// The event types. docs/history.md gives each one's fields and meaning.
const (
	Run      Type = "run"
	Queue    Type = "queue"
	Publish  Type = "publish"
	Confirm  Type = "confirm"
	Nack     Type = "nack"
	Return   Type = "return"
	Consume  Type = "consume"
	Deliver  Type = "deliver"
	Ack      Type = "ack"
	Reject   Type = "reject"
	Requeue  Type = "requeue"
	Fault    Type = "fault"
	Effect   Type = "effect"
	Heal     Type = "heal"
	Replica  Type = "replica"
	Drained  Type = "drained"
	Leader   Type = "leader"
	Expect   Type = "expect"
	Doubt    Type = "doubt"
	Note     Type = "note"
	Waive    Type = "waive"
	Promise  Type = "promise"
	Steady   Type = "steady"
	Progress Type = "progress"
	End      Type = "end"
)

// The kinds of progress that the harness looks for. A history may name others.
const (
	Boots      = "boot"
	Recovers   = "recovery"
	Elects     = "leader"
	Confirms   = "confirms"
	Subscribes = "subscription"
	Delivers   = "deliveries"
	Drains     = "drain"
)

// Event is one line of a history. A pointer marks a field whose zero value must still be written.
type Event struct {
	T    int64 `json:"t"`
	Type Type  `json:"type"`

	Format   int      `json:"format,omitzero"`
	Scenario string   `json:"scenario,omitzero"`
	Promises []string `json:"promises,omitzero"`

	Client      string   `json:"client,omitzero"`
	Chan        string   `json:"chan,omitzero"`
	Queue       string   `json:"queue,omitzero"`
	ID          string   `json:"id,omitzero"`
	Try         int      `json:"try,omitzero"`
	Queues      []string `json:"queues,omitzero"`
	Redelivered *bool    `json:"redelivered,omitzero"`
	Sum         string   `json:"sum,omitzero"`

	Assumed  bool   `json:"assumed,omitzero"`  // confirm: the publisher asked for none, and believes that it arrived
	Cause    string `json:"cause,omitzero"`    // publish: the id of the delivered message that led to it
	Priority int    `json:"priority,omitzero"` // publish
	Expires  bool   `json:"expires,omitzero"`  // publish or queue: a TTL that can run out within this run

	Replicas  int   `json:"replicas,omitzero"`
	Ordered   *bool `json:"ordered,omitzero"`
	MayRepeat bool  `json:"may_repeat,omitzero"`

	// The rules of a queue.
	DeadLetter    []string `json:"dead_letter,omitzero"`    // where rejected, expired and dropped messages go
	MaxLength     *int     `json:"max_length,omitzero"`     // it drops its oldest when it holds this many
	DeliveryLimit *int     `json:"delivery_limit,omitzero"` // it gives up on a message returned more often
	ForwardsTo    []string `json:"forwards_to,omitzero"`    // a shovel moves everything there
	Onward        []string `json:"onward,omitzero"`         // what is acknowledged here is owed there, under the same id
	ByPriority    bool     `json:"by_priority,omitzero"`    // only equal priorities keep their order
	MaxPasses     int      `json:"max_passes,omitzero"`     // how often one chain of causes may pass through it

	Fault    string `json:"fault,omitzero"`
	Kind     string `json:"kind,omitzero"`
	Target   string `json:"target,omitzero"`
	Evidence string `json:"evidence,omitzero"`

	Node    string `json:"node,omitzero"`
	Synced  *bool  `json:"synced,omitzero"`
	Backlog *int   `json:"backlog,omitzero"`

	Check  string `json:"check,omitzero"`
	What   string `json:"what,omitzero"`
	Met    *bool  `json:"met,omitzero"`
	Reason string `json:"reason,omitzero"`
	Text   string `json:"text,omitzero"`
}
