package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/stoat-harness/stoat/harness/history"
)

const historyFile = "history.jsonl"

// folder holds one scenario's history, logs and queue state.
type folder struct {
	path string

	mu    sync.Mutex
	files map[string]*os.File
}

var notAWord = regexp.MustCompile(`[^a-z0-9]+`)

// folderName is readable, and the checksum keeps it from any other scenario's and any folder of the user's.
func folderName(scenario string) string {
	words := notAWord.ReplaceAllString(strings.ToLower(scenario), "-")
	return fmt.Sprintf("%s-%08x", strings.Trim(words[:min(len(words), 80)], "-"), crc32.ChecksumIEEE([]byte(scenario)))
}

func (r *Run) openHistory() error {
	name := folderName(r.result.Name)
	r.folder = &folder{path: filepath.Join(r.suite.Out, name), files: map[string]*os.File{}}
	if err := errors.Join(os.RemoveAll(r.folder.path), os.MkdirAll(r.folder.path, 0o755)); err != nil {
		return err
	}
	file, err := r.folder.open(historyFile)
	if err != nil {
		return err
	}
	r.result.History = name + "/" + historyFile
	r.history = history.NewWriter(file, time.Now())
	r.history.Record(history.Event{Type: history.Run, Format: history.Format, Scenario: r.result.Name})
	return errors.Join(r.history.Err(), r.suite.save())
}

func (r *Run) historyPath() string { return filepath.Join(r.folder.path, historyFile) }

func (f *folder) open(name string) (*os.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if file := f.files[name]; file != nil {
		return file, nil
	}
	file, err := os.Create(filepath.Join(f.path, name))
	if err == nil {
		f.files[name] = file
	}
	return file, err
}

// aside opens a file that no verdict rests on. A disk that cannot take it fails the history too.
func (f *folder) aside(name string) io.Writer {
	file, err := f.open(name)
	if err != nil {
		return io.Discard
	}
	return file
}

func (f *folder) log(name string) io.Writer { return f.aside(name + ".log") }

// keepQueueState appends what the nodes said about the queues at some moment.
func (f *folder) keepQueueState(moment string, state any) {
	_ = json.NewEncoder(f.aside("queues.jsonl")).Encode(map[string]any{"when": moment, "state": state})
}

func (f *folder) close() (err error) {
	for _, file := range f.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
