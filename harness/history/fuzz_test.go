package history

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"
)

func samples() []string {
	return []string{
		`{"t":10,"type":"publish","client":"p","chan":"c","id":"m\u00e9\ud83d\ude00","try":1,"queues":["q","r"],"sum":"9f","cause":"k","priority":2,"expires":true}`,
		`{"t":1.5e3,"type":"confirm","client":"p","chan":"c","id":"m","try":null,"assumed":true}`,
		`{ "type" : "deliver", "client":"w","chan":"c","queue":"q","id":"","redelivered":false,"x":[{"a":-0.1},null]}`,
		`{"type":"consume","client":"w","chan":"c","queue":"q","id":7}`,
		`{"type":"publish","client":"p","chan":"c","id":"\\\udc80","queues":["\ud800"],"cause":{},"priority":"high","expires":60}`,
		`{"type":"reject","client":"w","chan":"c","queue":"q","id":"m"}`,
		`{"type":"run","format":1,"scenario":"s","promises":["loss"]}`,
	}
}

func FuzzDecode(f *testing.F) {
	for _, sample := range samples() {
		f.Add([]byte(sample), false)
		f.Add([]byte(sample), true)
	}
	f.Fuzz(decodesLikeNormalise)
}

func TestEverySlipOfOneByte(t *testing.T) {
	for _, sample := range samples() {
		for at := range len(sample) + 1 {
			for i, slip := range []string{"", "0", "-", ".", "e", "+", " ", ",", ":", "\"", "\\", "{", "}", "]", "\t", "\x00", "x"} {
				before, after := []byte(sample[:at]+slip), []byte(sample[at:])
				decodesLikeNormalise(t, slices.Concat(before, after), (at+i)%2 == 0)
				decodesLikeNormalise(t, slices.Concat(before, after[min(1, len(after)):]), (at+i)%2 == 1)
			}
		}
	}
}

// decodesLikeNormalise holds the fast library to what encoding/json and the schema say of the same line.
func decodesLikeNormalise(t *testing.T, text []byte, tolerant bool) {
	if !utf8.Valid(text) || repeatsAKey(text) {
		return
	}
	var line Line
	err := (&decoder{tolerant: tolerant}).decode(text, &line)
	want, normal, _, wantErr := normalise(keepLoneSurrogates(text))
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("%q: got %v, want %v", text, err, wantErr)
	}
	byClient := bytes.Contains(normal, []byte(`"chan":`))
	if err == nil && (!reflect.DeepEqual(line.Event(), want) || byClient != (line.Harness == nil)) {
		t.Fatalf("%q: got %+v, want %+v", text, line.Event(), want)
	}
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
