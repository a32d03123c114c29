package interop

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// Value is a typed value in the language-neutral notation.
type Value = contract.Value

// longestText is how long a scalar may be before results hold its length and checksum in its place.
const longestText = 80

func scalar(kind, text string) Value { return Value{Type: kind, Text: text} }
func text(content string) Value      { return scalar("text", content) }
func array(items ...Value) Value     { return Value{Type: "array", Items: items} }

type fields = map[string]Value

func table(content fields) Value { return Value{Type: "table", Fields: content} }

// absent stands for a property, a header or a field that is not there.
func absent() Value { return scalar("absent", "") }

func digest(content []byte) string {
	return fmt.Sprintf("%d bytes, sha256 %x", len(content), sha256.Sum256(content))
}

func notation(v Value) string {
	encoded, _ := json.Marshal(v) // strings always encode
	return string(encoded)
}

// mapScalars gives a copy of v with every scalar changed.
func mapScalars(v Value, change func(Value) Value) Value {
	switch v.Type {
	case "array":
		items := make([]Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = mapScalars(item, change)
		}
		return array(items...)
	case "table":
		content := fields{}
		for name, field := range v.Fields {
			content[name] = mapScalars(field, change)
		}
		return table(content)
	}
	return change(v)
}

// canonical gives each value one short spelling, whichever language wrote it.
func canonical(v Value) Value {
	return mapScalars(v, func(s Value) Value {
		switch family(s.Type) {
		case "float", "number":
			if number, err := strconv.ParseFloat(s.Text, 64); err == nil {
				s.Text = contract.FloatText(number)
				if number == math.Trunc(number) && math.Abs(number) <= 1<<64 {
					s.Text = strconv.FormatFloat(number, 'f', 0, 64) // as an integer would be spelt
				}
			}
		case "decimal":
			if number, ok := new(big.Rat).SetString(s.Text); ok {
				places, _ := number.FloatPrec()
				s.Text = number.FloatString(places)
			}
		case "bytes", "rawtext":
			s.Text = strings.ToLower(s.Text)
		}
		if len(s.Text) > longestText && s.Type != "body" {
			s.Text = digest([]byte(s.Text))
		}
		return s
	})
}

// family is the type without its width.
func family(kind string) string {
	switch kind {
	case "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "int64L":
		return "integer"
	case "float32", "float64":
		return "float"
	}
	return kind
}

// covers says whether a language that has only the wide type would hold the narrow one in it.
func covers(wide, narrow string) bool {
	return wide == narrow || wide == family(narrow) || wide == "number" && (family(narrow) == "integer" || family(narrow) == "float")
}

// alike compares canonical values. A width counts only where both sides have one.
func alike(a, b Value) bool {
	return (covers(a.Type, b.Type) || covers(b.Type, a.Type)) && a.Text == b.Text &&
		slices.EqualFunc(a.Items, b.Items, alike) && maps.EqualFunc(a.Fields, b.Fields, alike)
}
