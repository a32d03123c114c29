package history

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unsafe"

	"github.com/go-faster/jx"
)

// absent stands in a required field until the line gives it. No UTF-8 text decodes to it.
const absent = "\xff"

var errNotPlain = errors.New("left to normalise")

// decoder turns clients' lines, which come by the million, into Lines without allocating.
type decoder struct {
	json      jx.Decoder
	unescaped []byte   // holds the strings that differ from their spelling, until reset
	queues    []string // holds the lists of queues, until reset
	// tolerant is set by the first client's line that needed normalise. From then on nulls and
	// fractional times are looked out for, which costs a tenth of the speed.
	tolerant bool

	line           *Line
	escapes        bool
	hasRedelivered bool
}

func (d *decoder) reset() { d.unescaped, d.queues = d.unescaped[:0], d.queues[:0] }

// decode overwrites a line from UTF-8 text. Any that is not a plainly valid client's line goes
// through normalise, which alone decides what is bad input.
func (d *decoder) decode(text []byte, line *Line) error {
	d.escapes = bytes.IndexByte(text, '\\') >= 0
	// A lone surrogate comes out as U+FFFD, whose first byte is cheaper to look for than the escape.
	if from := len(d.unescaped); d.plain(text, line) && bytes.IndexByte(d.unescaped[from:], "\uFFFD"[0]) < 0 {
		return nil
	}
	if text = keepLoneSurrogates(text); d.escapes && d.plain(text, line) {
		return nil
	}
	event, normal, ignored, err := normalise(text)
	if err != nil {
		return err
	}
	d.escapes = true
	if d.plain(normal, line) {
		d.tolerant = true
	} else {
		line.Harness, line.Ignored = event, ignored
	}
	return nil
}

// plain decodes text, and reports whether it is a client's line with nothing amiss.
func (d *decoder) plain(text []byte, line *Line) bool {
	*line = Line{}
	line.Client, line.Chan, line.Queue, line.ID = absent, absent, absent, absent
	d.line, d.hasRedelivered = line, false
	d.json.ResetBytes(text)
	if d.json.ObjBytes(d.field) != nil || d.json.Next() != jx.Invalid || d.json.Skip() != io.EOF { //nolint:errorlint // jx does not wrap it
		return false
	}
	if line.Client == absent || line.Chan == absent || line.Try < 0 {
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
	default:
		err = d.extra(key)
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
	first := len(d.queues)
	err := d.json.Arr(func(*jx.Decoder) error {
		d.queues = append(d.queues, "")
		return d.text(&d.queues[len(d.queues)-1])
	})
	if first == len(d.queues) {
		return []string{}, err
	}
	return slices.Clip(d.queues[first:]), err
}

// extra reads the fields that stoat adds to clients' lines, and skips any other. See schema.
func (d *decoder) extra(key []byte) (err error) {
	switch line, kind := d.line, d.json.Next(); {
	case kind == jx.Bool && string(key) == "assumed":
		line.Assumed, err = d.json.Bool()
	case kind == jx.Bool && string(key) == "expires":
		line.Expires, err = d.json.Bool()
	case kind == jx.String && string(key) == "cause":
		line.HasCause, err = true, d.text(&line.Cause)
	case kind == jx.Number && string(key) == "priority":
		var spelling []byte
		spelling, err = d.json.Raw()
		if priority, isWhole := wholeNumber(spelling); isWhole {
			line.Priority = max(priority, 0)
		}
	default:
		err = d.json.Skip()
	}
	return err
}
