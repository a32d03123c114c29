package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"
	"unsafe"

	"github.com/go-faster/jx"
)

// absent stands in a required field until the line gives it. No UTF-8 text decodes to it.
const absent = "\xff"

var errNotPlain = errors.New("left to normalise")

// decoder turns clients' lines, which come by the million, into Lines without allocating.
type decoder struct {
	json      jx.Decoder
	unescaped []byte              // holds the strings that differ from their spelling, until reset
	queues    map[string][]string // by their spelling
	// tolerant is set by the first client's line that needed normalise. From then on nulls and
	// fractional times are looked out for, which costs a tenth of the speed.
	tolerant bool

	line           *Line
	escapes        bool
	hasRedelivered bool
}

func (d *decoder) reset() { d.unescaped = d.unescaped[:0] }

// decode overwrites a line from text. Any that is not a plainly valid client's line goes through
// normalise, which alone decides what is bad input.
func (d *decoder) decode(text []byte, line *Line) error {
	// Replacing bad bytes, as JSON libraries do, would give two messages one id.
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	if d.plain(text, line) {
		return nil
	}
	event, normal, err := normalise(text)
	if err != nil {
		return err
	}
	if d.plain(normal, line) {
		d.tolerant = true
	} else {
		line.Harness = event
	}
	return nil
}

// plain decodes text, and reports whether it is a client's line with nothing amiss.
func (d *decoder) plain(text []byte, line *Line) bool {
	*line = Line{}
	line.Client, line.Chan, line.Queue, line.ID = absent, absent, absent, absent
	d.line, d.escapes, d.hasRedelivered = line, bytes.IndexByte(text, '\\') >= 0, false
	d.json.ResetBytes(text)
	if d.json.ObjBytes(d.field) != nil || d.json.Next() != jx.Invalid || d.json.Skip() != io.EOF { //nolint:errorlint // jx does not wrap it
		return false
	}
	if line.Client == absent || line.Chan == absent || line.Try < 0 || line.Priority < 0 {
		return false
	}
	switch line.Type {
	case Publish:
		return line.ID != absent && line.Queues != nil
	case Confirm, Nack, Return:
		return line.ID != absent
	case Consume:
		return line.Queue != absent
	case Deliver:
		return line.ID != absent && line.Queue != absent && d.hasRedelivered
	case Ack, Reject, Requeue:
		return line.ID != absent && line.Queue != absent
	}
	return false
}

func (d *decoder) field(value *jx.Decoder, key []byte) (err error) {
	if d.tolerant && value.Next() == jx.Null {
		return value.Null()
	}
	switch line := d.line; string(key) {
	case "t":
		line.HasT = true
		line.T, err = d.time()
	case "type":
		err = d.text((*string)(&line.Type))
	case "client":
		err = d.text(&line.Client)
	case "chan":
		err = d.text(&line.Chan)
	case "queue":
		err = d.text(&line.Queue)
	case "id":
		err = d.text(&line.ID)
	case "try":
		line.HasTry = true
		line.Try, err = value.Int64()
	case "queues":
		line.Queues, err = d.queueList()
	case "redelivered":
		d.hasRedelivered = true
		line.Redelivered, err = value.Bool()
	case "sum":
		line.HasSum, err = true, d.text(&line.Sum)
	case "assumed":
		line.Assumed, err = value.Bool()
	case "cause":
		line.HasCause, err = true, d.text(&line.Cause)
	case "priority":
		line.Priority, err = value.Int64()
	case "expires":
		line.Expires, err = value.Bool()
	default:
		err = value.Skip()
	}
	return err
}

// text gives a string that shares the memory of the line, or of d.unescaped.
func (d *decoder) text(into *string) (err error) {
	var text []byte
	if !d.escapes {
		text, err = d.json.StrBytes()
	} else if text, err = d.json.StrAppend(d.unescaped); err == nil {
		d.unescaped, text = text, text[len(d.unescaped):]
	}
	*into = unsafe.String(unsafe.SliceData(text), len(text))
	return err
}

func (d *decoder) time() (int64, error) {
	if !d.tolerant {
		return d.json.Int64()
	}
	spelling, err := d.json.Raw()
	whole, isNumber := wholePart(spelling)
	if err == nil && !isNumber {
		err = errNotPlain
	}
	return whole, err
}

func (d *decoder) queueList() ([]string, error) {
	const remembered = 4096
	spelling, err := d.json.Raw()
	queues, known := d.queues[string(spelling)]
	if known || err != nil {
		return queues, err
	}
	var parsed []string
	if hasNull(spelling) || json.Unmarshal(spelling, &parsed) != nil {
		return nil, errNotPlain
	}
	if d.queues == nil || len(d.queues) == remembered {
		d.queues = map[string][]string{}
	}
	d.queues[string(spelling)] = parsed
	return parsed, nil
}
