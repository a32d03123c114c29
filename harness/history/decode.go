package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

var (
	errNotJSON = errors.New("not JSON")
	errCutOff  = fmt.Errorf("%w: it stops short; a history has one whole object on each line", errNotJSON)
)

// decoder turns text into Lines without allocating. Their bytes live in it until reset.
type decoder struct {
	json    jx.Decoder
	strings []byte
	lists   [][]byte

	line     *Line
	typeName []byte
	wrong    field // present, with a value of the wrong kind
}

func (d *decoder) reset() { d.strings, d.lists = d.strings[:0], d.lists[:0] }

// decode fills a zeroed line from text.
func (d *decoder) decode(text []byte, line *Line) error {
	d.line, d.wrong = line, 0
	d.json.ResetBytes(text)
	// Replacing bad bytes, as JSON libraries do, would give two messages one id.
	if !utf8.Valid(text) {
		return fmt.Errorf("%w: it is not UTF-8 text", errNotJSON)
	}
	if err := d.json.ObjBytes(d.field); err != nil || d.trailing() {
		return whyNoObject(text)
	}
	if err := d.require("the line", fieldType, fieldT); err != nil {
		return err
	}
	kind, required, optional := clientSchema(d.typeName)
	if kind == "" {
		return decodeHarness(text, Type(d.typeName), line)
	}
	line.Type = kind
	line.has &= required | optional | fieldT
	return d.require(string(kind), required, optional)
}

func (d *decoder) trailing() bool {
	return d.json.Next() != jx.Invalid || !errors.Is(d.json.Skip(), io.EOF)
}

// whyNoObject asks encoding/json, whose messages are the plainer.
func whyNoObject(text []byte) error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return errors.New("not a JSON object; a history has one object on each line")
	}
	if errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return fmt.Errorf("%w: %w at byte %d", errNotJSON, syntax, syntax.Offset)
}

func (d *decoder) require(subject string, required, optional field) error {
	if wrong := d.wrong & (required | optional); wrong != 0 {
		return wrongValue(wrong.describe())
	}
	if missing := required &^ d.line.has; missing != 0 {
		name, _ := missing.describe()
		return lacks(subject, name)
	}
	return nil
}

func wrongValue(name, want string) error { return fmt.Errorf("%q must be %s", name, want) }

func lacks(subject, name string) error { return fmt.Errorf("%s lacks the field %q", subject, name) }

func (d *decoder) field(_ *jx.Decoder, key []byte) error {
	line := d.line
	switch string(key) {
	case "t":
		return d.number(fieldT, &line.T)
	case "type":
		return d.text(fieldType, &d.typeName)
	case "client":
		return d.text(fieldClient, &line.Client)
	case "chan":
		return d.text(fieldChan, &line.Chan)
	case "queue":
		return d.text(fieldQueue, &line.Queue)
	case "id":
		return d.text(fieldID, &line.ID)
	case "try":
		return d.number(fieldTry, &line.Try)
	case "queues":
		return d.list(fieldQueues, &line.Queues)
	case "redelivered":
		return d.truth(fieldRedelivered, &line.Redelivered)
	case "sum":
		return d.text(fieldSum, &line.Sum)
	case "assumed":
		return d.truth(fieldAssumed, &line.Assumed)
	case "cause":
		return d.text(fieldCause, &line.Cause)
	case "priority":
		return d.number(fieldPriority, &line.Priority)
	case "expires":
		return d.truth(fieldExpires, &line.Expires)
	}
	return d.json.Skip()
}

// skip passes over a value of the wrong kind. That is an error only if the line's type, which
// may come later, has the field. A null is an absent field.
func (d *decoder) skip(f field) error {
	if d.json.Next() != jx.Null {
		d.wrong |= f
	}
	return d.json.Skip()
}

func (d *decoder) text(f field, into *[]byte) error {
	if d.json.Next() != jx.String {
		return d.skip(f)
	}
	d.line.has |= f
	start := len(d.strings)
	grown, err := d.json.StrAppend(d.strings)
	if err != nil {
		return err
	}
	d.strings, *into = grown, grown[start:]
	return nil
}

func (d *decoder) truth(f field, into *bool) (err error) {
	if d.json.Next() != jx.Bool {
		return d.skip(f)
	}
	d.line.has |= f
	*into, err = d.json.Bool()
	return err
}

func (d *decoder) number(f field, into *int64) error {
	if d.json.Next() != jx.Number {
		return d.skip(f)
	}
	d.line.has |= f
	digits, err := d.json.Raw()
	if err != nil {
		return err
	}
	value, notPlain := strconv.Atoi(string(digits))
	whole := true
	if notPlain != nil {
		exact, _ := strconv.ParseFloat(string(digits), 64) // the syntax is checked, and overflow gives infinity
		value, whole = int(exact), exact == math.Trunc(exact)
		if math.Abs(exact) >= math.MaxInt64 {
			d.wrong |= f
		}
	}
	if f != fieldT && (value < 0 || !whole) {
		d.wrong |= f
	}
	*into = int64(value)
	return nil
}

func (d *decoder) list(f field, into *[][]byte) error {
	if d.json.Next() != jx.Array {
		return d.skip(f)
	}
	d.line.has |= f
	start := len(d.lists)
	err := d.json.Arr(func(*jx.Decoder) error {
		if d.json.Next() == jx.Null {
			d.wrong |= f
		}
		d.lists = append(d.lists, nil)
		return d.text(f, &d.lists[len(d.lists)-1])
	})
	*into = d.lists[start:]
	return err
}

// decodeHarness decodes the rare lines. It hides from encoding/json the fields that the type
// does not have, which it would match whatever their case.
func decodeHarness(text []byte, kind Type, line *Line) error {
	schema, known := harnessSchemaOf(kind)
	if !known {
		return fmt.Errorf("unknown type %.80q", kind)
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return fmt.Errorf("%w: %w", errNotJSON, err)
	}
	if format, _ := strconv.ParseFloat(string(fields["format"]), 64); kind == Run && format > Format {
		return fmt.Errorf("the history has format %v, and this stoat reads format %d: upgrade stoat", format, Format)
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return !schema.has(name) || string(value) == "null"
	})
	for _, name := range schema.required {
		if fields[name] == nil {
			return lacks(string(kind), name)
		}
	}
	for name, value := range fields {
		// Some languages write the number 3 as 3.0.
		if number, err := strconv.ParseFloat(string(value), 64); err == nil {
			if number < 0 {
				return wrongValue(name, "0 or more")
			}
			fields[name] = strconv.AppendFloat(nil, number, 'f', -1, 64)
		}
	}
	event := &Event{T: line.T, Type: kind}
	kept, _ := json.Marshal(fields) // it was JSON a moment ago
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(kept, event)); ok {
		return wrongValue(mismatch.Field, describeKind(mismatch.Type.Kind()))
	}
	if kind == Run && event.Format != Format {
		return wrongValue("format", strconv.Itoa(Format))
	}
	line.Type, line.Harness = kind, event
	return nil
}

func describeKind(kind reflect.Kind) string {
	switch kind {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "a list of strings"
	default:
		return "text in quotes"
	}
}
