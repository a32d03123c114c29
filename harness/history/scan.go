package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that is read, in bytes.
const MaxLine = 1 << 20

const (
	batchSize    = 128 << 10
	batchesAhead = 8
)

var errTooLong = fmt.Errorf("longer than the limit of %d bytes; a history has one event on each line", MaxLine)

// Each calls visit with every event in turn, and stops at its first error or at bad input.
// It drops a torn last line, so the last event is `end` only if the run finished.
func Each(r io.Reader, visit func(*Event) error) error {
	return Scan(r, func(line *Line) error { return visit(line.Event()) })
}

// Scan is Each for millions of lines: it decodes ahead on every core, and copies nothing.
// It still calls visit in order, on the caller's goroutine.
func Scan(r io.Reader, visit func(*Line) error) error {
	buffered := bufio.NewReaderSize(r, batchSize)
	input := splitter{buffered: buffered, text: transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))}
	order := sequence{visit: visit}
	var pending, spare []*batch
	for !input.done || len(pending) > 0 {
		// Nothing is read ahead of the first line, so that a stream that is no history is refused at once.
		if !input.done && len(pending) < batchesAhead && (order.begun || len(pending) == 0) {
			next := &batch{decoded: make(chan struct{}, 1)}
			if last := len(spare) - 1; last >= 0 {
				next, spare = spare[last], spare[:last]
			}
			next.text = input.next(next.text[:0])
			go next.decode()
			pending = append(pending, next)
			continue
		}
		oldest := pending[0]
		<-oldest.decoded
		if err := order.take(oldest); err != nil {
			return err
		}
		pending, spare = slices.Delete(pending, 0, 1), append(spare, oldest)
	}
	if input.err != nil {
		return &LineError{order.lines + 1, input.err}
	}
	if !order.begun && !order.torn {
		return &LineError{1, errors.New("the history is empty")}
	}
	return nil
}

// splitter cuts a stream into runs of whole lines.
type splitter struct {
	buffered *bufio.Reader
	text     io.Reader
	rest     []byte // the start of a line
	done     bool
	err      error
}

// next appends whole lines to text. Only at the end of the input can the last lack its newline.
func (s *splitter) next(text []byte) []byte {
	text = append(slices.Grow(text, batchSize+batchSize/8), s.rest...)
	whole := 0
	for whole == 0 || len(text) < batchSize && s.buffered.Buffered() > 0 {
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
	decoded chan struct{}

	lines    []Line
	count    int // blank and bad lines too
	err      error
	unclosed bool // the last line counted has no newline
}

func (b *batch) decode() {
	b.decoder.reset()
	b.lines, b.count, b.err = b.lines[:0], 0, nil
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
		b.lines = append(b.lines, Line{Number: b.count})
		if b.err = b.decoder.decode(text, &b.lines[len(b.lines)-1]); b.err != nil {
			b.lines = b.lines[:len(b.lines)-1]
			break
		}
	}
	b.decoded <- struct{}{}
}

// sequence numbers the lines, and holds them between `run` and `end`.
type sequence struct {
	visit              func(*Line) error
	lines              int
	begun, ended, torn bool
}

func (s *sequence) take(b *batch) error {
	for i := range b.lines {
		line := &b.lines[i]
		line.Number += s.lines
		if line.Harness != nil || !s.begun || s.ended {
			if err := s.place(line.Type); err != nil {
				return &LineError{line.Number, err}
			}
		}
		if err := s.visit(line); err != nil {
			return err
		}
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
