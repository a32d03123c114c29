package history

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

// FuzzDecode holds the fast library to what encoding/json and the schema say of the same line.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"t":10,"type":"publish","client":"p","chan":"c","id":"m\u00e9\ud83d\ude00","try":1,"queues":["q","r"],"sum":"9f","cause":"k","priority":2,"expires":true}`,
		`{"t":1.5e3,"type":"confirm","client":"p","chan":"c","id":"m","try":null,"assumed":true}`,
		`{ "type" : "deliver", "client":"w","chan":"c","queue":"q","id":"","redelivered":false,"x":[{"a":-0.1},null]}`,
		`{"type":"consume","client":"w","chan":"c","queue":"q","id":7}`,
		`{"type":"reject","client":"w","chan":"c","queue":"q","id":"m"}`,
		`{"type":"run","format":1,"scenario":"s","promises":["loss"]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !utf8.Valid(text) || repeatsAKey(text) {
			return
		}
		var line Line
		err := new(decoder).decode(text, &line)
		want, normal, wantErr := normalise(text)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		byClient := bytes.Contains(normal, []byte(`"chan":`))
		if err == nil && (!reflect.DeepEqual(line.Event(), want) || byClient != (line.Harness == nil)) {
			t.Fatalf("got %+v, want %+v", line.Event(), want)
		}
	})
}

// repeatsAKey finds the objects whose meaning JSON leaves open.
func repeatsAKey(text []byte) bool {
	tokens, seen := json.NewDecoder(bytes.NewReader(text)), map[json.Token]bool{}
	if open, _ := tokens.Token(); open != json.Delim('{') {
		return false
	}
	for {
		key, err := tokens.Token()
		if err != nil || tokens.Decode(new(json.RawMessage)) != nil {
			return false
		}
		if seen[key] {
			return true
		}
		seen[key] = true
	}
}
