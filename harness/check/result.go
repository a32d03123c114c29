package check

// A result stays small however much went wrong.
const (
	maxIDs     = 1000
	maxStories = 20
)

// Result is the judgement of one history. It marshals to what `stoat check --json` prints.
type Result struct {
	Verdict  Verdict `json:"verdict"`
	Scenario string  `json:"scenario"`
	// Checks holds every check that applies, promised or not.
	Checks map[Name]*Outcome `json:"checks"`
	// Promises are the checks that decide the verdict.
	Promises []Name `json:"promises"`
	// Waived gives the reason for each check that was opted out of.
	Waived map[Name]string `json:"waived,omitempty"`
	// Reasons are all that keeps the run from being conclusive. A violated run may have some.
	Reasons []string `json:"reasons,omitempty"`
	Notes   []string `json:"notes,omitempty"`

	Events int `json:"events"`
	// Published, Confirmed and Delivered count distinct messages.
	Published int `json:"published"`
	Confirmed int `json:"confirmed"`
	Delivered int `json:"delivered"`
	// Assumed counts the confirmed messages whose publisher only believed that they arrived.
	Assumed int `json:"assumed,omitzero"`
	// Excused counts the missing messages that a declared TTL or length limit may have dropped.
	Excused int `json:"excused,omitzero"`

	// Queues has what was owed and lost, by the queue that the publisher named, wherever rules then led.
	Queues map[string]Debt `json:"-"`

	Faults    []FaultReport `json:"faults,omitempty"`
	Repeats   []Repeats     `json:"repeats,omitempty"`
	Explained []Explanation `json:"explained,omitempty"`
}

// Debt counts distinct messages.
type Debt struct{ Owed, Lost int }

// Outcome is the judgement of one check.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	// Count is distinct messages; for resync queues, for liveness standstills, and for expect expectations.
	Count int `json:"count"`
	// IDs holds the first 1,000 of them, by publisher and then in the order of publishing.
	IDs []string `json:"ids"`
	// Judged is how many cases the check looked at.
	Judged int `json:"judged"`
	// Reasons say why the check is inconclusive.
	Reasons []string `json:"reasons,omitempty"`
	// Stories tell the first 20 violations, and Untold counts those that none covers.
	Stories []Story `json:"stories,omitempty"`
	Untold  int     `json:"untold,omitzero"`
}

// Story tells a violation, or the same one of Count neighbouring messages from First to Last.
type Story struct {
	First string `json:"first"`
	Last  string `json:"last"`
	Count int    `json:"count"`
	// What went wrong with First, and Life is all that happened to it.
	What string   `json:"what"`
	Life []string `json:"life,omitempty"`
	// Fault names the faults that were active, or else the nearest one.
	Fault string `json:"fault,omitempty"`
}

// Explanation is one message's life, and what the checks made of it.
type Explanation struct {
	ID         string            `json:"id"`
	Life       []string          `json:"life"`
	Violations map[Name][]string `json:"violations,omitempty"`
	Fault      string            `json:"fault,omitempty"`
}

// Cause says why a message was rightly delivered again.
type Cause string

// The causes of legal repeats.
const (
	Retried     Cause = "the publisher tried again"
	Redelivered Cause = "the broker redelivered"
	Reread      Cause = "the queue may repeat"
	PassedOn    Cause = "another queue passed it on"
)

// Repeats counts the legal repeats that have one cause. IDs holds up to 1,000 of their messages.
type Repeats struct {
	Cause      Cause    `json:"cause"`
	Deliveries int      `json:"deliveries"`
	Messages   int      `json:"messages"`
	IDs        []string `json:"ids"`
}

// FaultReport is a fault and what it cost. Times are microseconds since the run began.
type FaultReport struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Target    string `json:"target"`
	Evidence  string `json:"evidence,omitempty"`
	Effective bool   `json:"effective"`
	Healed    bool   `json:"healed"`
	At        int64  `json:"at_us"`
	HealedAt  int64  `json:"healed_at_us,omitzero"`
	// Confirms and Deliveries are nil where the history has no times for them.
	Confirms   *Impact `json:"confirms,omitempty"`
	Deliveries *Impact `json:"deliveries,omitempty"`
}

// Impact is what a fault did to confirms or to deliveries.
type Impact struct {
	// Stall is the longest silence that began, or went on, while the fault was active, in microseconds.
	Stall int64 `json:"stall_us"`
	// Resumed is false if that silence lasted to the end of the run.
	Resumed bool    `json:"resumed"`
	Before  Latency `json:"before"`
	During  Latency `json:"during"`
	After   Latency `json:"after"`
}

// Latency is the time from publish, in microseconds. Percentiles have two significant digits.
type Latency struct {
	Samples int   `json:"samples"`
	P50     int64 `json:"p50_us"`
	P95     int64 `json:"p95_us"`
	P99     int64 `json:"p99_us"`
	Max     int64 `json:"max_us"`
}

// conclude gives the verdict that the count and the reasons call for.
func (o *Outcome) conclude() *Outcome {
	switch {
	case o.Count > 0:
		o.Verdict = Violated
	case len(o.Reasons) == 0:
		o.Verdict = Held
	}
	if o.IDs == nil {
		o.IDs = []string{}
	}
	return o
}

// add counts a violation that is not about a message.
func (o *Outcome) add(id, what, fault string) {
	o.Count++
	if len(o.IDs) < maxIDs {
		o.IDs = append(o.IDs, id)
	}
	if len(o.Stories) < maxStories {
		o.Stories = append(o.Stories, Story{First: id, Last: id, Count: 1, What: what, Fault: fault})
	} else {
		o.Untold++
	}
}
