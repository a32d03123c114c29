package topology

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"unicode/utf8"
)

// The limits of a definitions file.
const (
	MaxBytes = 32 << 20
	MaxDepth = 32
)

// ParseError is a defect in a definitions file. It quotes no value, since values can be secrets.
type ParseError struct {
	Place
	Reason string
}

func (e *ParseError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

func (p Place) errorf(format string, args ...any) error {
	return &ParseError{p, fmt.Sprintf(format, args...)}
}

// source is a file's text. It turns offsets into places, in one pass as long as they only grow.
type source struct {
	text   []byte
	offset int
	place  Place
}

func (s *source) placeOf(offset int) Place {
	if s.place.Line == 0 || offset < s.offset {
		s.offset, s.place = 0, Place{1, 1}
	}
	for ; s.offset < min(offset, len(s.text)); s.offset++ {
		if b := s.text[s.offset]; b == '\n' {
			s.place = Place{s.place.Line + 1, 1}
		} else if utf8.RuneStart(b) {
			s.place.Column++
		}
	}
	return s.place
}

// nextPlace is where the decoder's next value begins.
func (s *source) nextPlace(decoder *json.Decoder) Place {
	return s.placeOf(len(s.text) - len(bytes.TrimLeft(s.text[decoder.InputOffset():], " \t\r\n,:")))
}

// validate refuses what is not UTF-8, nests too deep or is not JSON.
func (s *source) validate() error {
	for offset := 0; offset < len(s.text); {
		r, size := utf8.DecodeRune(s.text[offset:])
		if r == utf8.RuneError && size == 1 || r == 0 {
			return s.placeOf(offset).errorf("this is not UTF-8 text; save the file as UTF-8")
		}
		offset += size
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(s.text), json.DefaultOptionsV1())
	for _, err := tokens.ReadToken(); err == nil; _, err = tokens.ReadToken() {
		if tokens.StackDepth() > MaxDepth {
			return s.placeOf(int(tokens.InputOffset())-1).errorf("the JSON nests deeper than the limit of %d", MaxDepth)
		}
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(s.text, new(json.RawMessage))); bad {
		offset := max(int(syntax.Offset)-1, 0)
		return s.placeOf(offset).errorf("this is not valid JSON: %s", s.explain(syntax, offset))
	}
	return nil
}

func (s *source) explain(syntax *json.SyntaxError, offset int) string {
	before, rest := bytes.TrimSpace(s.text[:offset]), s.text[offset:]
	switch {
	case bytes.HasPrefix(rest, []byte("//")) || bytes.HasPrefix(rest, []byte("/*")) || bytes.HasPrefix(rest, []byte("#")):
		return "the broker takes no comments"
	case bytes.HasSuffix(before, []byte(",")) && (bytes.HasPrefix(rest, []byte("}")) || bytes.HasPrefix(rest, []byte("]"))):
		return "there is a trailing comma before this bracket"
	default:
		return syntax.Error()
	}
}

func newDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder
}
