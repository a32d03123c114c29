package history

import (
	"encoding/json"
	"io"
	"sync"
	"time"
)

// Writer appends events to a history from many goroutines. It buffers nothing, so a killed
// run keeps its history so far. After a failed write it writes no more, so no `end` can
// follow a gap.
type Writer struct {
	epoch time.Time

	mu  sync.Mutex
	out io.Writer
	err error
}

// NewWriter starts a history whose times count from epoch.
func NewWriter(out io.Writer, epoch time.Time) *Writer {
	return &Writer{out: out, epoch: epoch}
}

// Epoch is the instant at which `t` is 0.
func (w *Writer) Epoch() time.Time { return w.epoch }

// Record stamps an event with the time and appends it.
func (w *Writer) Record(event Event) {
	event.T = time.Since(w.epoch).Microseconds()
	line, _ := json.Marshal(event) // an Event holds nothing that can fail to encode
	w.Append(append(line, '\n'))
}

// Append adds whole lines that a client has already encoded.
func (w *Writer) Append(lines []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		_, w.err = w.out.Write(lines)
	}
}

// Err is the first write that failed.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
