package contract

import (
	"encoding/json"
	"fmt"
)

// The JSON lines between the interoperability matrix and an adapter. docs/interop.md describes them.

// Greeting is an adapter's first line.
type Greeting struct {
	Library string `json:"library"`
	Version string `json:"version"`
}

// Order asks an adapter to send a message, or to receive one from the queue that Receive names.
type Order struct {
	Send    *Message `json:"send,omitzero"`
	Receive string   `json:"receive,omitzero"`
	// BodyFile holds the body to send, or takes the one received.
	BodyFile string `json:"body_file"`
}

// Answer is empty for a message that was sent and confirmed.
type Answer struct {
	Received *Message `json:"received,omitzero"`
	Error    string   `json:"error,omitzero"`
}

// Message is all but the body. Properties have the specification's names, such as content_type and headers.
type Message struct {
	Exchange   Value            `json:"exchange"`
	RoutingKey Value            `json:"routing_key"`
	Properties map[string]Value `json:"properties"`
}

// Value is a typed value. In JSON it is an object with one key, the type: {"int8":"-1"}.
// Every scalar is written as a string, so that no JSON parser rounds it.
type Value struct {
	Type   string
	Text   string           // of a scalar
	Items  []Value          // of an array
	Fields map[string]Value // of a table
}

// MarshalJSON writes a table's fields in the order of their names.
func (v Value) MarshalJSON() ([]byte, error) {
	var content any = v.Text
	switch v.Type {
	case "array":
		content = append([]Value{}, v.Items...)
	case "table":
		if content = v.Fields; v.Fields == nil {
			content = struct{}{}
		}
	}
	return json.Marshal(map[string]any{v.Type: content})
}

// UnmarshalJSON checks the shape, and leaves the type's name and a scalar's text to the reader.
func (v *Value) UnmarshalJSON(text []byte) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(text, &object); err != nil || len(object) != 1 {
		return fmt.Errorf("a value is an object with one key, its type, not %.80s", text)
	}
	*v = Value{}
	var content json.RawMessage
	for name, raw := range object {
		v.Type, content = name, raw
	}
	switch v.Type {
	case "array":
		return json.Unmarshal(content, &v.Items)
	case "table":
		return json.Unmarshal(content, &v.Fields)
	}
	if content[0] != '"' {
		return fmt.Errorf("a scalar is written as a string, unlike %.80s", text)
	}
	return json.Unmarshal(content, &v.Text)
}
