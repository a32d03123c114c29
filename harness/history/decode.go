package history

import (
	"encoding/json"
	"math"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"
)

// clientFields is what the lines that come by the million are decoded into. Keys are looked
// up from the top, so the common ones come first.
type clientFields struct {
	T           fastjson.RawMessage `json:"t"`
	Type        Type                `json:"type"`
	Client      string              `json:"client"`
	Chan        string              `json:"chan"`
	ID          string              `json:"id"`
	Try         int64               `json:"try"`
	Queue       string              `json:"queue"`
	Sum         string              `json:"sum"`
	Redelivered fastjson.RawMessage `json:"redelivered"`
	Queues      fastjson.RawMessage `json:"queues"`
	Assumed     bool                `json:"assumed"`
	Cause       string              `json:"cause"`
	Priority    int64               `json:"priority"`
	Expires     bool                `json:"expires"`
}

// A field keeps these unless the line has it. No UTF-8 text decodes to absentText.
const (
	absentText = "\xff"
	absentTry  = math.MinInt64
)

// decoder turns clients' lines into Lines without allocating.
type decoder struct {
	fields clientFields
	queues map[string][]string // by their spelling
}

// decode overwrites a line from text. Any that is not a plainly valid client's line goes through
// normalise, which alone decides what is bad input.
func (d *decoder) decode(text []byte, line *Line) error {
	// Replacing bad bytes, as JSON libraries do, would give two messages one id.
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	// The fast library does not limit nesting, and a line this short cannot nest too deeply.
	if len(text) <= 2*maxDepth && d.plain(text, line) {
		return nil
	}
	event, normal, err := normalise(text)
	if err != nil {
		return err
	}
	if !d.plain(normal, line) {
		line.Harness = event
	}
	return nil
}

// plain decodes text, and reports whether it is a client's line with nothing amiss.
func (d *decoder) plain(text []byte, line *Line) bool {
	f := &d.fields
	*f = clientFields{}
	f.Client, f.Chan, f.Queue, f.ID, f.Sum, f.Cause = absentText, absentText, absentText, absentText, absentText, absentText
	f.Try = absentTry
	rest, err := fastjson.Parse(text, f, fastjson.ZeroCopy|fastjson.DontMatchCaseInsensitiveStructFields)
	line.Type, line.Client, line.Chan, line.Queue, line.ID = f.Type, f.Client, f.Chan, f.Queue, f.ID
	line.Priority, line.Assumed, line.Expires = f.Priority, f.Assumed, f.Expires
	line.Redelivered, line.Harness = string(f.Redelivered) == "true", nil
	line.Try, line.HasTry = optional(f.Try, absentTry)
	line.Sum, line.HasSum = optional(f.Sum, absentText)
	line.Cause, line.HasCause = optional(f.Cause, absentText)
	line.T, line.HasT = wholePart(f.T)
	if err != nil || len(rest) > 0 || !line.HasT && f.T != nil && string(f.T) != "null" ||
		line.Try < 0 || line.Priority < 0 || f.Client == absentText || f.Chan == absentText {
		return false
	}
	switch f.Type {
	case Publish:
		line.Queues = d.queueList(f.Queues)
		return f.ID != absentText && line.Queues != nil
	case Confirm, Nack, Return:
		return f.ID != absentText
	case Consume:
		return f.Queue != absentText
	case Deliver:
		return f.ID != absentText && f.Queue != absentText && (line.Redelivered || string(f.Redelivered) == "false")
	case Ack, Reject, Requeue:
		return f.ID != absentText && f.Queue != absentText
	}
	return false
}

func optional[T comparable](value, absent T) (T, bool) {
	if value == absent {
		var zero T
		return zero, false
	}
	return value, true
}

// queueList gives nil for anything but a list of strings.
func (d *decoder) queueList(spelling []byte) []string {
	const remembered = 4096
	queues, known := d.queues[string(spelling)]
	if known {
		return queues
	}
	if hasNull(spelling) || json.Unmarshal(spelling, &queues) != nil {
		return nil
	}
	if d.queues == nil || len(d.queues) == remembered {
		d.queues = map[string][]string{}
	}
	d.queues[string(spelling)] = queues
	return queues
}
