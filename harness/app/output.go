package app

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	longestLine = 64 << 10
	largestLog  = 64 << 20
	lastLines   = 4
)

// lines hands on whole lines. It drops the rest of one that is too long, so its memory is bounded.
type lines struct {
	each    func(line string)
	mu      sync.Mutex
	partial []byte
}

func (l *lines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(part, []byte("\n"))
		if l.partial = append(l.partial, text[:min(len(text), longestLine-len(l.partial))]...); whole {
			l.each(string(l.partial))
			l.partial = l.partial[:0]
		}
	}
	return len(data), nil
}

// flush hands on a last line that has no line break.
func (l *lines) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.each(string(l.partial))
		l.partial = nil
	}
}

// Log writes a program's output without its secrets, and remembers the end.
type Log struct {
	lines
	out     io.Writer
	secrets *Secrets
	written int
	last    []string
}

// NewLog opens the log of this name.
func (h Host) NewLog(name string) *Log { return newLog(h.Log(name), h.Secrets) }

func newLog(out io.Writer, secrets *Secrets) *Log {
	log := &Log{out: out, secrets: secrets}
	log.each = log.keep
	return log
}

func (l *Log) keep(line string) {
	line = l.secrets.Hide(line)
	if l.written <= largestLog {
		_, _ = fmt.Fprintln(l.out, line)
		if l.written += len(line) + 1; l.written > largestLog {
			_, _ = fmt.Fprintln(l.out, "stoat: the rest is left out")
		}
	}
	if line = strings.TrimSpace(line); line != "" {
		l.last = append(l.last[max(0, len(l.last)-lastLines+1):], fmt.Sprintf("%.400s", line))
	}
}

// say adds a line of stoat's own, which is not among the last words.
func (l *Log) say(format string, args ...any) {
	l.flush()
	_, _ = fmt.Fprintf(l.out, "stoat: "+format+"\n", args...)
}

// LastWords is the last few lines, as one.
func (l *Log) LastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.last, " | ")
}
