package recorder

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Fate is what became of the messages whose bodies hold a token.
type Fate struct {
	// Published says that one came in through the recorder, and Believed that one was confirmed or assumed to be.
	Published, Believed bool
	// GivenUp says that one was nacked or cut off, and that none was delivered from where it was going.
	GivenUp bool
	// Delivered counts those that were delivered. Of a pipeline's stages it takes the one with the most.
	Delivered int
	// MayLapse says that a declared TTL or length limit may have dropped one that was believed sent.
	MayLapse bool
}

// Trace looks for tokens in the bodies of messages, byte for byte. Where tokens differ in length,
// "job-1" is not found in "job-10" or inside a longer token. It needs Config.KeepBodies, and reads
// all the bodies each time.
func (r *Recorder) Trace(tokens []string) (map[string]Fate, error) {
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
		return nil, fmt.Errorf("keeping bodies: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	fates := make(map[string]Fate, len(search.found))
	for token, bodies := range search.found {
		fates[token] = r.fateOf(bodies)
	}
	return fates, nil
}

func (r *Recorder) fateOf(bodies []uint32) (fate Fate) {
	deliveries := map[*route]int{}
	var givenUp []*route
	for _, body := range bodies {
		m := &message{state: seen}
		if body&1 == 0 {
			m, fate.Published = &r.messages[body>>1], true
		}
		if m.is(seen) {
			deliveries[m.route]++
			fate.Delivered = max(fate.Delivered, deliveries[m.route])
		}
		if m.givenUp() {
			givenUp = append(givenUp, m.route)
		}
		if m.is(believed) && !m.is(returned) {
			fate.Believed = true
			fate.MayLapse = fate.MayLapse || r.mayHaveLapsed(m)
		}
	}
	fate.GivenUp = slices.ContainsFunc(givenUp, func(to *route) bool {
		return len(to.ids) > 0 && deliveries[to] == 0 && !slices.ContainsFunc(to.ids, r.mayLapse)
	})
	return fate
}

// tokenSearch takes time in proportion to the bodies and the number of different lengths, however many tokens there are.
type tokenSearch struct {
	found   map[string][]uint32 // the bodies that hold each
	lengths []int               // longest first
	begins  [256]bool
}

func newTokenSearch(tokens []string) *tokenSearch {
	s := &tokenSearch{found: make(map[string][]uint32, len(tokens))}
	for _, token := range tokens {
		if s.found[token] = nil; token != "" {
			s.begins[token[0]] = true
			s.lengths = append(s.lengths, len(token))
		}
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
	slices.Reverse(s.lengths)
	return s
}

func (s *tokenSearch) scan(number uint32, body []byte) {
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
			if bodies, wanted := s.found[string(body[start:end])]; wanted {
				if covered = end; len(bodies) == 0 || bodies[len(bodies)-1] != number {
					s.found[string(body[start:end])] = append(bodies, number)
				}
			}
		}
	}
}

func splitsNumber(body []byte, at int) bool {
	return at > 0 && at < len(body) && body[at-1]-'0' <= 9 && body[at]-'0' <= 9
}
