package recorder

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// spool keeps delivered bodies on disk, because a token may be named after its message has passed.
// Bodies arrive side by side, so each part is stored behind a label. A nil spool keeps nothing.
type spool struct {
	file   *os.File
	out    *bufio.Writer // remembers its first error
	size   int64
	bodies uint32
}

// A label is the body's number, the part's size, and 1 for a last part.
const labelSize = 4 + 4 + 1

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "stoat-bodies-")
	if err == nil {
		err = os.Remove(file.Name()) // so that not even a kill leaves users' messages behind
	}
	if err != nil {
		return nil, fmt.Errorf("making a file for delivered bodies: %w", err)
	}
	return &spool{file: file, out: bufio.NewWriterSize(file, 256<<10)}, nil
}

func (s *spool) begin() uint32 {
	if s == nil {
		return 0
	}
	s.bodies++
	return s.bodies
}

func (s *spool) add(body uint32, part []byte, last bool) {
	if s == nil || len(part) == 0 {
		return
	}
	label := binary.BigEndian.AppendUint32(s.out.AvailableBuffer(), body)
	if label = append(binary.BigEndian.AppendUint32(label, uint32(len(part))), 0); last {
		label[labelSize-1] = 1
	}
	_, _ = s.out.Write(label)
	_, _ = s.out.Write(part)
	s.size += int64(labelSize + len(part))
}

// Delivered says which tokens have shown up in the body of a delivery, on any queue, byte for byte.
// Where tokens differ in length, "job-1" is not found in "job-10" or inside a longer token.
// It needs Config.KeepBodies, and reads all the bodies each time.
func (r *Recorder) Delivered(tokens []string) (map[string]bool, error) {
	if r.bodies == nil {
		return nil, errors.New("the recorder was not asked to keep bodies")
	}
	r.mu.Lock()
	err, size := r.bodies.out.Flush(), r.bodies.size
	r.mu.Unlock()
	search := newTokenSearch(tokens)
	if err == nil {
		err = eachBody(bufio.NewReader(io.NewSectionReader(r.bodies.file, 0, size)), search.scan)
	}
	if err != nil {
		return nil, fmt.Errorf("keeping delivered bodies: %w", err)
	}
	return search.found, nil
}

func eachBody(parts io.Reader, visit func(body []byte)) error {
	unfinished := map[uint32][]byte{}
	for label := make([]byte, labelSize); ; {
		if _, err := io.ReadFull(parts, label); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		number, size := binary.BigEndian.Uint32(label), int(binary.BigEndian.Uint32(label[4:]))
		body := append(unfinished[number], make([]byte, size)...)
		if _, err := io.ReadFull(parts, body[len(body)-size:]); err != nil {
			return err
		}
		if unfinished[number] = body; label[labelSize-1] == 1 {
			delete(unfinished, number)
			visit(body)
		}
	}
}

// tokenSearch takes time in proportion to the bodies and the number of different lengths, however many tokens there are.
type tokenSearch struct {
	found   map[string]bool
	lengths []int // longest first
	begins  [256]bool
}

func newTokenSearch(tokens []string) *tokenSearch {
	s := &tokenSearch{found: make(map[string]bool, len(tokens))}
	for _, token := range tokens {
		if s.found[token] = false; token != "" {
			s.begins[token[0]] = true
			s.lengths = append(s.lengths, len(token))
		}
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
	slices.Reverse(s.lengths)
	return s
}

func (s *tokenSearch) scan(body []byte) {
	covered := 0 // the end of the last token found
	for start, first := range body {
		if !s.begins[first] {
			continue
		}
		for _, length := range s.lengths {
			end := start + length
			if end > len(body) || end <= covered || len(s.lengths) > 1 && (splitsNumber(body, start) || splitsNumber(body, end)) {
				continue
			}
			if seen, wanted := s.found[string(body[start:end])]; wanted {
				if covered = end; !seen {
					s.found[string(body[start:end])] = true
				}
			}
		}
	}
}

func splitsNumber(body []byte, at int) bool {
	return at > 0 && at < len(body) && body[at-1]-'0' <= 9 && body[at]-'0' <= 9
}
