package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	maxLogBytes    = 32 << 20
	maxLogLine     = 4096
	maxExcerpt     = 40
	maxLinesOfNode = 20000
	logTimeLayout  = "2006-01-02 15:04:05.999999Z07:00"
)

var (
	logEntry = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \S+) \[(\w+)\] (?:<[\d.]+> )?(.*)`)
	// logNews is what a broker says at the level "info" that bears on a fault.
	logNews = regexp.MustCompile(`(?i)\b(down|up|leader|promot\w+|mirror(ed|ing)?|synchronis\w+|partition\w*|alarm|autoheal|stopp\w+|startup complete)(\s|[:;,.]|$)`)
	// logChatter is said at every boot, or of every probe of the AMQP port.
	logChatter = regexp.MustCompile(`(?i)closing AMQP connection|client unexpectedly closed|deprecated|feature flag|rebuilding indices|Logging: |By default, this|Its use will|To continue using|To test RabbitMQ|^\s*$`)
)

// logLine is a line of a broker's log.
type logLine struct {
	When, Node, Level, Text string
	at                      time.Time
}

// logExcerpt is the lines that matter from all nodes, in order of time.
type logExcerpt struct {
	Lines []logLine
	// Aligned is set if the lines carry the history's time, and not the broker's clock.
	Aligned bool
}

// logReader finds a history's start on the broker's clock, which on macOS is not the host's. A broker
// logs a client's name just before the client's first event, so the latest such start is the closest.
type logReader struct {
	firstSeen map[string]int64
	connected map[string]time.Time
	lines     []logLine
}

// readLogs gives the lines nearest to the instant around, from the logs in a scenario's folder.
func readLogs(folder string, files []string, firstSeen map[string]int64, around int64) logExcerpt {
	r := logReader{firstSeen: firstSeen, connected: map[string]time.Time{}}
	for _, name := range files {
		if node, isLog := strings.CutSuffix(name, ".log"); isLog {
			r.read(filepath.Join(folder, name), node)
		}
	}
	slices.SortStableFunc(r.lines, func(a, b logLine) int { return a.at.Compare(b.at) })
	var start time.Time
	for client, at := range r.connected {
		if estimate := at.Add(-time.Duration(firstSeen[client]) * time.Microsecond); estimate.After(start) {
			start = estimate
		}
	}
	excerpt, first := logExcerpt{Aligned: !start.IsZero()}, 0
	if excerpt.Aligned {
		const lead = 3
		first, _ = slices.BinarySearchFunc(r.lines, around, func(l logLine, at int64) int { return cmp.Compare(l.at.Sub(start).Microseconds(), at) })
		first = max(0, first-lead)
	}
	for _, line := range r.lines[first:min(first+maxExcerpt, len(r.lines))] {
		if line.When = line.at.Format("15:04:05.000"); excerpt.Aligned {
			line.When = fmt.Sprintf("%.2fs", line.at.Sub(start).Seconds())
		}
		excerpt.Lines = append(excerpt.Lines, line)
	}
	return excerpt
}

// read takes what it can: no verdict rests on a log, and the page links to the whole file.
func (r *logReader) read(path, node string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	lines, full := bufio.NewReaderSize(io.LimitReader(file, maxLogBytes), maxLogLine), len(r.lines)+maxLinesOfNode
	for continued := false; len(r.lines) < full; {
		text, cut, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !continued {
			r.consider(node, ansi.Strip(string(text)))
		}
		continued = cut
	}
}

func (r *logReader) consider(node, text string) {
	entry := logEntry.FindStringSubmatch(text)
	if entry == nil {
		return
	}
	at, err := time.Parse(logTimeLayout, entry[1])
	if err != nil {
		return
	}
	level, text := entry[2], entry[3]
	if _, client, named := strings.Cut(text, "has a client-provided name: "); named {
		_, known := r.firstSeen[client]
		if earlier, again := r.connected[client]; known && (!again || at.Before(earlier)) {
			r.connected[client] = at
		}
		return
	}
	routine := level == "debug" || level == "info" || level == "notice"
	if (!routine || logNews.MatchString(text)) && !logChatter.MatchString(text) {
		r.lines = append(r.lines, logLine{Node: node, Level: level, Text: text, at: at})
	}
}
