package topology

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// Arguments are the arguments of a declaration, a policy's definition or a message's headers.
// To the broker an integer of any width is one kind of value and a float another, so 1 is not 1.0.
type Arguments map[string]any

// Text is the value under key if it is a string, and otherwise "".
func (a Arguments) Text(key string) string {
	text, _ := a[key].(string)
	return text
}

// Int is the value under key if it is an integer, and otherwise nil.
func (a Arguments) Int(key string) *int64 {
	if number, ok := plainValue(a[key]).(int64); ok {
		return &number
	}
	return nil
}

// MarshalJSON writes nil as an empty object, and keeps a whole float a float.
func (a Arguments) MarshalJSON() ([]byte, error) {
	fields := make(map[string]any, len(a))
	for key, value := range a {
		fields[key] = plainValue(value)
		if float, ok := fields[key].(float64); ok {
			text := strconv.FormatFloat(float, 'f', -1, 64)
			if !strings.Contains(text, ".") {
				text += ".0"
			}
			fields[key] = json.Number(text)
		}
	}
	return json.Marshal(fields)
}

// UnmarshalJSON gives numbers as int64 or float64. It takes an empty list too, which is how old
// brokers export an empty table.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	var fields map[string]any
	if strings.Join(strings.Fields(string(data)), "") != "[]" {
		if err := newDecoder(data).Decode(&fields); err != nil {
			return err
		}
	}
	for key, value := range fields {
		fields[key] = plainValue(value)
	}
	*a = fields
	return nil
}

// plainValue maps Go's many scalar types onto those that the broker tells apart.
func plainValue(value any) any {
	switch v := value.(type) {
	case nil, string, int64, float64, bool:
		return value
	case []byte:
		return string(v)
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole
		}
		float, _ := v.Float64()
		return float
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.String:
		return v.String()
	default:
		return value
	}
}

func asArguments(value any) Arguments {
	if fields, ok := value.(map[string]any); ok {
		return fields
	}
	fields, _ := value.(Arguments)
	return fields
}

// asList gives the items of a []any or a []string.
func asList(value any) []any {
	items, _ := value.([]any)
	if texts, ok := value.([]string); ok {
		for _, text := range texts {
			items = append(items, text)
		}
	}
	return items
}
