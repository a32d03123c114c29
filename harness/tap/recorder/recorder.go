// Package recorder writes the history of unmodified applications from the frames that pass a tap.
//
// A run goes like this:
//
//	rec, err := recorder.New(writer, recorder.Config{Definitions: loaded, Broker: broker, KeepBodies: true})
//	defer rec.Close()
//	api, err := rec.Listen("127.0.0.1:0", nodes, log, recorder.Named("api")) // one tap for each application
//	// Start the applications, inject faults, heal, and wait until rec.Queues() are empty.
//	api.Close()
//	habits := rec.Habits()
//	fates, err := rec.Trace(tokens)
//	rec.Finish()
//
// The recorder writes what clients write, `queue` lines with each queue's rules, and a `doubt` where
// it cannot follow. The caller writes `run`, the faults, `drained` and `end`, and in `queue` lines of
// its own `replicas` and, for shovels, `forwards_to`. An application is one `client` across its restarts.
//
// Each publish gets a header with its id, which is taken out again before an application sees it.
// A message that did not come in through this recorder passes unrecorded.
package recorder

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Config describes the broker as the applications first find it.
type Config struct {
	// Definitions is all that the broker holds at the start, policies too. From then on the recorder
	// follows the declarations that it sees succeed, but not the management API.
	Definitions topology.Definitions
	Broker      topology.Broker
	// KeepBodies keeps bodies in an unnamed temporary file, for Trace.
	KeepBodies bool
}

// Recorder writes one history for any number of taps. Its methods may be called from any goroutine.
// Its memory grows by some tens of bytes for each message, and not with their bodies.
type Recorder struct {
	writer *history.Writer
	config Config
	run    string // keeps these ids apart from an earlier recorder's, whose messages may still be queued
	began  time.Time

	mu       sync.Mutex
	lines    bytes.Buffer
	encoder  *json.Encoder
	event    history.Event
	doubted  map[string]bool
	routes   *router
	messages []message
	apps     map[string]*application
	chans    int
	bodies   *spool
}

// New starts a recorder. The writer already holds the `run` line.
func New(writer *history.Writer, config Config) (_ *Recorder, err error) {
	r := &Recorder{
		writer: writer, config: config, run: rand.Text()[:runLength], began: time.Now(),
		doubted: map[string]bool{}, apps: map[string]*application{},
	}
	r.encoder = json.NewEncoder(&r.lines)
	r.routes = newRouter(config, r.doubt)
	if config.KeepBodies {
		if r.bodies, err = newSpool(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Listen starts a recording tap, which takes link faults like any other. name says which
// application a connection belongs to.
func (r *Recorder) Listen(addr string, nodes []tap.Node, log io.Writer, name func(tap.Peer) string) (*tap.Tap, error) {
	return tap.ListenObserved(addr, nodes, log, func(peer tap.Peer) tap.Observer { return r.Observe(name(peer)) })
}

// Named gives every connection of a tap to one application.
func Named(app string) func(tap.Peer) string { return func(tap.Peer) string { return app } }

// Observe follows one connection of an application. Listen calls it for each.
func (r *Recorder) Observe(app string) tap.Observer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.apps[app] == nil {
		r.apps[app] = newApplication(app)
	}
	return &connection{Recorder: r, app: r.apps[app], life: r.apps[app].lives, channels: map[uint16]*channel{}}
}

// Finish writes each queue's rules, and which TTLs have run out. Call it once, after the taps are closed and before `end`.
func (r *Recorder) Finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.routes.used() {
		r.writeRules(q)
	}
	r.writeExpiries()
	r.flush()
}

// Close frees the kept bodies.
func (r *Recorder) Close() {
	if r.bodies != nil {
		_ = r.bodies.file.Close()
	}
}

func (r *Recorder) write(event history.Event) {
	r.event = event // encoding the argument itself would allocate a copy
	r.event.T = time.Since(r.writer.Epoch()).Microseconds()
	_ = r.encoder.Encode(&r.event) // neither an Event nor a buffer can fail
}

func (r *Recorder) flush() {
	if r.lines.Len() > 0 {
		r.writer.Append(r.lines.Bytes())
		r.lines.Reset()
	}
}

// doubt keeps the run from being held, and gives each reason once.
func (r *Recorder) doubt(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !r.doubted[reason] {
		r.doubted[reason] = true
		r.write(history.Event{Type: history.Doubt, Reason: reason})
	}
}

// Doubts are the reasons of the `doubt` lines that it has written.
func (r *Recorder) Doubts() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.doubted))
}

func (r *Recorder) newChan() string {
	r.chans++
	return fmt.Sprint("c", r.chans)
}
