package history

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that is read, in bytes.
const MaxLine = 1 << 20

const (
	batchSize  = 128 << 10
	maxWorkers = 4 // visiting takes a third of the time, and only one can do it
)

var errTooLong = fmt.Errorf("longer than the limit of %d bytes; a history has one event on each line", MaxLine)

// Each calls visit with every event in turn, and stops at its first error or at bad input.
// It drops a torn last line, so the last event is `end` only if the run finished.
func Each(r io.Reader, visit func(*Event) error) error {
	return scan(r, 1, func(lines []Line) error {
		for i := range lines {
			if err := visit(lines[i].Event()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Scan is Each for millions of lines: it decodes on several cores, and reuses its memory. It
// calls visit with one run of lines after another, in order, from any goroutine but never two at once.
func Scan(r io.Reader, visit func([]Line) error) error {
	return scan(r, min(runtime.GOMAXPROCS(0), maxWorkers), visit)
}

func scan(r io.Reader, workers int, visit func([]Line) error) error {
	s := &scanner{input: splitter{text: asUTF8(r)}, order: sequence{visit: visit}, turn: make(chan struct{})}
	close(s.turn)
	// The first batch goes alone, so that a stream that is no history is refused without waiting for more.
	if own := new(batch); s.step(own) {
		var others sync.WaitGroup
		for range workers - 1 {
			others.Go(func() { s.work(new(batch)) })
		}
		s.work(own)
		others.Wait()
	}
	switch {
	case s.err != nil:
		return s.err
	case s.input.err != nil:
		return &LineError{s.order.lines + 1, s.input.err}
	case !s.order.begun && !s.order.torn:
		return &LineError{1, errors.New("the history is empty")}
	}
	return nil
}

// asUTF8 converts UTF-16, which PowerShell writes. UTF-8 is spared the converter's copying.
func asUTF8(r io.Reader) io.Reader {
	text := bufio.NewReader(r)
	if first, err := text.Peek(1); err == nil && first[0] >= 0xFE {
		return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	}
	return text
}

// scanner has each worker read, decode and visit a batch of its own, which so stays in one core's cache.
type scanner struct {
	reading sync.Mutex
	input   splitter
	turn    chan struct{} // closed once every batch read so far has been visited

	// Only the worker whose turn it is touches these.
	order sequence
	err   error
}

func (s *scanner) work(b *batch) {
	for more := true; more; {
		more = s.step(b)
	}
}

func (s *scanner) step(b *batch) (more bool) {
	s.reading.Lock()
	if s.input.done {
		s.reading.Unlock()
		return false
	}
	b.text = s.input.next(b.text[:0])
	mine, next, last := s.turn, make(chan struct{}), s.input.done
	s.turn = next
	s.reading.Unlock()

	b.decode()
	<-mine
	defer close(next)
	if s.err == nil {
		s.err = s.order.take(b)
	}
	return s.err == nil && !last
}

// splitter cuts a stream into runs of whole lines.
type splitter struct {
	text io.Reader
	rest []byte // the start of a line
	done bool
	err  error
}

// next appends whole lines to text. Only at the end of the input can the last lack its newline.
func (s *splitter) next(text []byte) []byte {
	text = append(slices.Grow(text, batchSize), s.rest...)
	whole := 0
	for whole == 0 {
		text = slices.Grow(text, 4096)
		n, err := s.text.Read(text[len(text):cap(text)])
		if i := bytes.LastIndexByte(text[len(text):len(text)+n], '\n'); i >= 0 {
			whole = len(text) + i + 1
		}
		text = text[:len(text)+n]
		if len(text)-whole > MaxLine+len("\r") {
			err = errTooLong
		}
		if errors.Is(err, io.EOF) {
			s.done = true
			return text
		}
		if err != nil {
			s.done, s.err = true, err
			break
		}
	}
	s.rest = append(s.rest[:0], text[whole:]...)
	return text[:whole]
}

// batch is a run of lines, numbered from 1, up to the first bad one.
type batch struct {
	text    []byte
	decoder decoder

	lines    []Line
	count    int // blank and bad lines too
	err      error
	unclosed bool // the last line counted has no newline
}

func (b *batch) decode() {
	b.decoder.reset()
	b.lines, b.count, b.err = b.lines[:0], 0, nil
	allUTF8 := utf8.Valid(b.text)
	for text := range bytes.Lines(b.text) {
		b.count++
		b.unclosed = text[len(text)-1] != '\n'
		// Files that were joined end to end keep their byte-order marks.
		text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		if len(text) > MaxLine {
			b.err = errTooLong
			break
		}
		// Replacing bad bytes, as JSON libraries do, would give two messages one id.
		if !allUTF8 && !utf8.Valid(text) {
			b.err = errNotUTF8
			break
		}
		grown := slices.Grow(b.lines, 1)[:len(b.lines)+1]
		line := &grown[len(b.lines)]
		if b.err = b.decoder.decode(text, line); b.err != nil {
			break
		}
		line.Number, b.lines = b.count, grown
	}
}

// sequence numbers the lines, and holds them between `run` and `end`.
type sequence struct {
	visit              func([]Line) error
	lines              int
	begun, ended, torn bool
}

func (s *sequence) take(b *batch) error {
	for i := range b.lines {
		line := &b.lines[i]
		line.Number += s.lines
		if line.Harness != nil || !s.begun || s.ended {
			if err := s.place(line.Type); err != nil {
				return cmp.Or[error](s.visit(b.lines[:i]), &LineError{line.Number, err})
			}
		}
	}
	if err := s.visit(b.lines); err != nil {
		return err
	}
	s.lines += b.count
	switch {
	case b.err == nil:
		return nil
	case b.unclosed && !s.ended && errors.Is(b.err, errNotJSON) && (s.begun || opensObject(b)):
		s.torn = true
		return nil
	case !s.begun && errors.Is(b.err, errNotJSON):
		return &LineError{s.lines, fmt.Errorf("this is no history: %w", b.err)}
	default:
		return &LineError{s.lines, b.err}
	}
}

// opensObject tells a history that was torn in its first line from a file that is none.
func opensObject(b *batch) bool {
	return errors.Is(b.err, errCutOff) && bytes.HasPrefix(bytes.TrimSpace(b.text), []byte("{"))
}

func (s *sequence) place(kind Type) error {
	switch {
	case s.ended:
		return fmt.Errorf("%s stands after end", kind)
	case s.begun && kind == Run:
		return errors.New("a second run; a history holds one")
	case !s.begun && kind != Run:
		return fmt.Errorf("%s stands before run, which must be the first line", kind)
	}
	s.begun, s.ended = true, kind == End
	return nil
}
