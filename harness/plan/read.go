package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stoat-harness/stoat/harness/suggest"
)

// MaxBytes bounds a plan's file.
const MaxBytes = 64 << 10

// Load reads and checks the plan in a file.
func Load(path string) (Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return Plan{}, err
	}
	defer file.Close()
	p, err := Read(file)
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Read reads and checks a plan.
func Read(file io.Reader) (p Plan, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	switch {
	case err != nil:
		return p, err
	case len(text) > MaxBytes:
		return p, fmt.Errorf("a plan is at most %d KiB", MaxBytes>>10)
	case len(bytes.TrimSpace(text)) == 0:
		return p, errors.New("the file is empty")
	}
	// The format comes first: a newer plan may have fields that this release would misjudge.
	var head struct{ Format *int }
	switch err := json.Unmarshal(text, &head); {
	case err != nil:
		return p, explain(text, err)
	case head.Format == nil || *head.Format < 1:
		return p, fmt.Errorf(`this is no plan: it lacks "format": %d`, Format)
	case *head.Format > Format:
		return p, fmt.Errorf("the plan has format %d, and this release reads format %d: upgrade stoat", *head.Format, Format)
	}
	p.BodyBytes, p.Prefetch = 64, 100 // set first, so that a 0 in the file is refused: to AMQP it means no limit
	if err := json.Unmarshal(text, &p); err != nil {
		return p, explain(text, err)
	}
	if err := checkKeys(text); err != nil {
		return p, err
	}
	p.tidy()
	return p, p.Check()
}

func explain(text []byte, err error) error {
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		hint := ""
		if strings.Contains(err.Error(), "'{' after top-level value") {
			hint = "; a file holds one plan"
		}
		return fmt.Errorf("line %d: not JSON: %w%s", lineAt(text, syntax.Offset), err, hint)
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		wanted := map[reflect.Kind]string{
			reflect.String: "text in quotes", reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object",
		}[wrong.Type.Kind()]
		return fmt.Errorf("line %d: %s must be %s, not a JSON %.40s", lineAt(text, wrong.Offset), cmp.Or(strings.ToLower(wrong.Field), "a plan"), wanted, wrong.Value)
	}
	return err
}

func lineAt(text []byte, offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// checkKeys refuses a key that is unknown or repeated, which encoding/json would pass over. The text is known to fit the type.
func checkKeys(text []byte) error {
	err := jsonv2.Unmarshal(text, new(Plan), json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false),
		jsonv2.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(false))
	if repeat, is := errors.AsType[*jsontext.SyntacticError](err); is && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("line %d: the field %q is given twice", lineAt(text, repeat.ByteOffset), strings.ToLower(repeat.JSONPointer.LastToken()))
	}
	if unknown, is := errors.AsType[*jsonv2.SemanticError](err); is && errors.Is(err, jsonv2.ErrUnknownName) {
		key := strings.ToLower(unknown.JSONPointer.LastToken())
		return fmt.Errorf("line %d: %w", lineAt(text, unknown.ByteOffset), suggest.Unknown("field", key, keysOf(unknown.GoType)))
	}
	return err
}

func keysOf(shape reflect.Type) (keys []string) {
	for field := range shape.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}

// tidy spells each word one way, and fills in their defaults.
func (p *Plan) tidy() {
	word(&p.Broker, "")
	word(&p.Queue, "")
	word(&p.Unsafe, "")
	word(&p.Violates, "")
	p.Name = strings.Join(strings.Fields(p.Name), " ")
	for _, clients := range [][]Client{p.Publishers, p.Consumers} {
		for index := range clients {
			word(&clients[index].Language, "")
			word(&clients[index].Via, "rabbit")
		}
	}
	for index := range p.Faults {
		word(&p.Faults[index].Name, "")
		word(&p.Faults[index].On, "")
		word(&p.Faults[index].When, Calm)
	}
}

func word[Word ~string](w *Word, otherwise Word) {
	*w = cmp.Or(Word(strings.ToLower(strings.TrimSpace(string(*w)))), otherwise)
}
