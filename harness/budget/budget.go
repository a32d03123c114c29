// Package budget measures what a history cost in time and repeats, and holds that against limits.
package budget

import (
	"fmt"
	"strconv"
	"time"
)

// Kind is something that can have a limit. Its flag is "--max-" and its name.
type Kind string

// The kinds. Repeats is a count, and the others are durations.
const (
	Stall   Kind = "stall"
	Resync  Kind = "resync"
	P99     Kind = "p99"
	Repeats Kind = "repeats"
)

// Kinds lists every kind.
func Kinds() []Kind { return []Kind{Stall, Resync, P99, Repeats} }

// Describe says what is measured, and what a scenario needs for there to be something to measure.
func (k Kind) Describe() (what, needs string) {
	switch k {
	case Stall:
		return "the longest stall of confirms", "a fault under steady traffic"
	case Resync:
		return "the time to resynchronise", "a replicated queue and a heal"
	case P99:
		return "the p99 latency from publish to confirm", "a confirmed message"
	default:
		return "the number of repeated deliveries", "a delivery"
	}
}

// Parse reads a limit as a person writes it: "1.5s", or "20" for Repeats.
func (k Kind) Parse(text string) (Limit, error) {
	if k == Repeats {
		count, err := strconv.ParseInt(text, 10, 64)
		if err != nil || count < 0 {
			return Limit{}, fmt.Errorf("%q is not a count such as 0 or 100", text)
		}
		return Limit{k, count}, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return Limit{}, fmt.Errorf("%q is not a duration such as 500ms or 10s", text)
	}
	return Limit{k, int64(duration)}, nil
}

// Format writes an amount as Parse reads it.
func (k Kind) Format(amount int64) string {
	if k == Repeats {
		return strconv.FormatInt(amount, 10)
	}
	return time.Duration(amount).String()
}

// Limit is the most that is allowed: a time.Duration, or a count.
type Limit struct {
	Kind Kind
	Most int64
}

func (l Limit) String() string {
	what, _ := l.Kind.Describe()
	return fmt.Sprintf("%s is at most %s", what, l.Kind.Format(l.Most))
}

// Flag is the limit on a command line.
func (l Limit) Flag() string { return fmt.Sprintf("--max-%s=%s", l.Kind, l.Kind.Format(l.Most)) }

// Outcome is a limit held against a measurement.
type Outcome struct {
	Kind     Kind   `json:"kind"`
	Limit    string `json:"limit"`
	Measured string `json:"measured"`
	Met      bool   `json:"met"`
}

// Judge holds the limit against what was measured. ok is false if there was nothing to measure.
func (l Limit) Judge(costs Costs) (_ Outcome, ok bool) {
	cost, ok := costs[l.Kind]
	outcome := Outcome{l.Kind, l.Kind.Format(l.Most), l.Kind.Format(cost.Amount), ok && !cost.Endless && cost.Amount <= l.Most}
	if cost.Endless {
		outcome.Measured += ", and it had not ended"
	}
	return outcome, ok
}
