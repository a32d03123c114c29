package report

import (
	"hash/maphash"
	"math"
	"strings"

	"github.com/stoat-harness/stoat/harness/history"
)

// A timeline stays small however long its history is.
const (
	maxBins    = 200
	maxMoments = 2000
	maxClients = 100
)

// timeline is a history cut into equal stretches of time. All times are in microseconds.
type timeline struct {
	bins       [maxBins]bin
	width, end int64
	// moments are the leader and replica events.
	moments []*history.Event
	// firstSeen is when each client first did something.
	firstSeen map[string]int64
}

type bin struct {
	confirms, deliveries int
	latency              latencies
}

// timelineReader holds what is needed only while a history is read.
type timelineReader struct {
	*timeline
	seed     maphash.Seed
	inFlight map[uint64]int64 // when each was first published, by a hash of its id: a retry must hide no delay
}

func readTimeline(path string) (*timeline, error) {
	file, err := history.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := timelineReader{
		timeline: &timeline{width: 1000, firstSeen: map[string]int64{}},
		seed:     maphash.MakeSeed(), inFlight: map[uint64]int64{},
	}
	return r.timeline, history.Scan(file, func(lines []history.Line) error {
		for i := range lines {
			if line := &lines[i]; line.HasT && line.T >= 0 {
				r.observe(line)
			}
		}
		return nil
	})
}

func (r *timelineReader) observe(line *history.Line) {
	bin := r.binAt(line.T)
	switch line.Type {
	case history.Publish:
		r.see(line)
		key := maphash.String(r.seed, line.ID)
		if _, retry := r.inFlight[key]; !retry {
			r.inFlight[key] = line.T
		}
	case history.Confirm:
		key := maphash.String(r.seed, line.ID)
		published, known := r.inFlight[key]
		delete(r.inFlight, key)
		if !line.Assumed {
			if bin.confirms++; known {
				bin.latency.add(line.T - published)
			}
		}
	case history.Consume:
		r.see(line)
	case history.Deliver:
		bin.deliveries++
	case history.Leader, history.Replica:
		if len(r.moments) < maxMoments {
			r.moments = append(r.moments, line.Harness)
		}
	}
}

func (r *timelineReader) see(line *history.Line) {
	if _, seen := r.firstSeen[line.Client]; !seen && len(r.firstSeen) < maxClients {
		r.firstSeen[strings.Clone(line.Client)] = line.T
	}
}

func inStep(event *history.Event) bool {
	return event.Type == history.Replica && event.Synced != nil && *event.Synced
}

// binAt doubles the width of the bins until they reach the instant: a history does not say its length ahead.
func (t *timeline) binAt(at int64) *bin {
	t.end = max(t.end, at)
	for at/t.width >= maxBins {
		for i := range maxBins / 2 {
			t.bins[i] = t.bins[2*i]
			t.bins[i].merge(&t.bins[2*i+1])
		}
		clear(t.bins[maxBins/2:])
		t.width *= 2
	}
	return &t.bins[at/t.width]
}

func (t *timeline) used() []bin { return t.bins[:t.end/t.width+1] }

func (b *bin) merge(other *bin) {
	b.confirms, b.deliveries = b.confirms+other.confirms, b.deliveries+other.deliveries
	for i, count := range other.latency {
		b.latency[i] += count
	}
}

// latencies counts times from publish to confirm, up to 71 minutes, in steps of 9%.
type latencies [32 * stepsPerDoubling]uint32

const stepsPerDoubling = 8

func (l *latencies) add(micros int64) {
	step := int(math.Round(math.Log2(float64(max(micros, 1))) * stepsPerDoubling))
	l[min(step, len(l)-1)]++
}

// p99 is 0 if there are no samples.
func (l *latencies) p99() float64 {
	samples := 0
	for _, count := range l {
		samples += int(count)
	}
	slowest := samples / 100
	for step := len(l) - 1; step >= 0; step-- {
		if slowest -= int(l[step]); slowest < 0 {
			return math.Exp2(float64(step) / stepsPerDoubling)
		}
	}
	return 0
}
