package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
)

var (
	errNotJSON = errors.New("not JSON")
	errNotUTF8 = fmt.Errorf("%w: it is not UTF-8 text", errNotJSON)
	errCutOff  = fmt.Errorf("%w: it stops short; a history has one whole object on each line", errNotJSON)
)

// normalise checks a line against its type's schema. It returns the event, and the line with
// only the fields of that type and with numbers spelled plainly, and why it ignored any extra field.
func normalise(text []byte) (event *Event, normal []byte, ignored, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil || fields == nil {
		return nil, nil, nil, whyNoObject(text, err)
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	var kind Type
	if fields["type"] == nil {
		return nil, nil, nil, errors.New(`it lacks the field "type"`)
	} else if json.Unmarshal(fields["type"], &kind) != nil {
		return nil, nil, nil, wrongValue("type", describe(reflect.String))
	}
	schema, err := schemaOf(kind)
	if err != nil {
		return nil, nil, nil, err
	}
	if format, _ := wholePart(fields["format"]); kind == Run && format > Format {
		return nil, nil, nil, fmt.Errorf("the history has format %d, and this stoat reads format %d: upgrade stoat", format, Format)
	}
	for _, name := range schema.required {
		if fields[name] == nil {
			return nil, nil, nil, fmt.Errorf("%s lacks the field %q", kind, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !schema.has(name) {
			delete(fields, name) // encoding/json would match it whatever its case
			continue
		}
		fields[name], err = normaliseValue(name, fields[name])
		if slices.Contains(schema.extra, name) {
			if err = cmp.Or(err, fill(new(Event), fmt.Appendf(nil, `{%q:%s}`, name, fields[name]))); err != nil {
				delete(fields, name)
				ignored = cmp.Or(ignored, err)
			}
		} else if err != nil {
			return nil, nil, nil, err
		}
	}
	normal, _ = json.Marshal(fields) // it was JSON a moment ago
	event = new(Event)
	if err := fill(event, normal); err != nil {
		return nil, nil, nil, err
	}
	if kind == Run && event.Format != Format {
		return nil, nil, nil, wrongValue("format", strconv.Itoa(Format))
	}
	return event, normal, ignored, nil
}

func fill(event *Event, object []byte) error {
	err := json.Unmarshal(object, event)
	if mismatch, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return wrongValue(mismatch.Field, describe(mismatch.Type.Kind()))
	}
	return err
}

func normaliseValue(name string, value []byte) ([]byte, error) {
	whole, isWhole := wholeNumber(value)
	if name == "t" {
		whole, isWhole = wholePart(value)
	}
	switch {
	case hasNull(value):
		return nil, fmt.Errorf("%q has a null in it", name)
	case isWhole && whole < 0 && name != "t":
		return nil, fmt.Errorf("%q cannot be negative", name)
	case isWhole:
		return strconv.AppendInt(nil, whole, 10), nil
	}
	return value, nil
}

// wholeNumber reads a JSON value that is a whole number. Some languages write 3 as 3.0.
func wholeNumber(value []byte) (whole int64, isWhole bool) {
	if whole, isWhole = wholePart(value); isWhole {
		exact, _ := strconv.ParseFloat(string(value), 64)
		isWhole = exact == float64(whole)
	}
	return whole, isWhole
}

// wholePart reads a JSON value that is a number, unless it is too large.
func wholePart(value []byte) (whole int64, isNumber bool) {
	if len(value) == 0 || value[0] > '9' {
		return 0, false
	}
	if plain, err := strconv.Atoi(string(value)); err == nil {
		return int64(plain), true
	}
	exact, err := strconv.ParseFloat(string(value), 64)
	if err != nil || math.Abs(exact) >= math.MaxInt64 {
		return 0, false
	}
	return int64(exact), true
}

// hasNull finds a null in a list, which encoding/json would take for an empty string.
func hasNull(value []byte) bool {
	var list []*json.RawMessage
	return bytes.Contains(value, []byte("null")) && json.Unmarshal(value, &list) == nil && slices.Contains(list, nil)
}

func whyNoObject(text []byte, err error) error {
	syntax, found := errors.AsType[*json.SyntaxError](err)
	if !found {
		return errors.New("not a JSON object; a history has one object on each line")
	}
	if errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF) {
		return errCutOff
	}
	if bytes.Contains(text, []byte("}\r{")) {
		return fmt.Errorf("%w: its lines end in CR alone; end them with LF or CRLF", errNotJSON)
	}
	return fmt.Errorf("%w: %w at byte %d", errNotJSON, syntax, syntax.Offset)
}

func wrongValue(name, want string) error { return fmt.Errorf("%q must be %s", name, want) }

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number, without quotes"
	case reflect.Slice:
		return "a list of strings"
	default:
		return "a string"
	}
}
