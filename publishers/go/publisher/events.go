package publisher

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// flushDelay is how long a line may wait when no frame depends on it.
const flushDelay = 10 * time.Millisecond

// Events writes a client's history lines in batches. Call Flush before sending a frame that a
// recorded line announces.
type Events struct {
	client   string
	epoch    time.Time
	file     *os.File
	channels atomic.Int64

	mu    sync.Mutex
	lines []byte
	timer *time.Timer
}

func openEvents(settings Settings) (*Events, error) {
	file, err := os.OpenFile(settings.eventsFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("STOAT_EVENTS: %w", err)
	}
	events := &Events{client: Field("client", settings.Name), epoch: settings.epoch, file: file}
	events.timer = time.AfterFunc(flushDelay, events.Flush)
	return events, nil
}

// NewChan returns the `chan` field of a new channel.
func (e *Events) NewChan() string {
	return Field("chan", "c"+strconv.FormatInt(e.channels.Add(1), 10))
}

// Record adds a line made of fields that Field has encoded.
func (e *Events) Record(kind string, fields ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.lines) == 0 {
		e.timer.Reset(flushDelay)
	}
	e.lines = strconv.AppendInt(append(e.lines, `{"t":`...), time.Since(e.epoch).Microseconds(), 10)
	e.lines = append(append(append(e.lines, `,"type":"`...), kind...), '"')
	e.lines = append(e.lines, e.client...)
	for _, field := range fields {
		e.lines = append(e.lines, field...)
	}
	e.lines = append(e.lines, "}\n"...)
}

// Flush returns when every recorded line has left the process.
func (e *Events) Flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.lines) == 0 {
		return
	}
	if _, err := e.file.Write(e.lines); err != nil {
		log.Fatalf("cannot write the history: %v", err) // going on would do things that no line shows
	}
	e.lines = e.lines[:0]
}

// Field encodes one field of a line, with its leading comma.
func Field[Value string | []string](name string, value Value) string {
	encoded, _ := json.Marshal(value) // strings always encode
	return `,"` + name + `":` + string(encoded)
}

// TryField encodes `try`.
func TryField(try int) string { return `,"try":` + strconv.Itoa(try) }

// SumField encodes the `sum` of a body.
func SumField(body []byte) string {
	return fmt.Sprintf(`,"sum":"%08x"`, crc32.ChecksumIEEE(body))
}
