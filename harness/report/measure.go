package report

import (
	"math"
	"time"
)

// measure is a figure of one scenario. Between two runs on shared machines it moves a good deal
// with nothing changed, so a change counts only if it is at least noiseRatio times and at least floor.
type measure struct {
	name, label string
	unit        string
	floor       float64
	of          func(*recording) (value float64, known bool)
}

const (
	noiseRatio = 2
	inMicros   = "us"
)

func measures() []measure {
	return []measure{
		{"stall", "longest stall", inMicros, float64(2 * time.Second / time.Microsecond), func(r *recording) (float64, bool) {
			if fault := r.longestStall(); fault != nil {
				return float64(fault.Confirms.Stall), true
			}
			return 0, false
		}},
		{"resync", "resync time", inMicros, float64(3 * time.Second / time.Microsecond), func(r *recording) (float64, bool) {
			return float64(r.timeline.resync), r.timeline.resync > 0 && len(r.timeline.behind) == 0
		}},
		{"p99", "p99 confirm latency", inMicros, float64(500 * time.Millisecond / time.Microsecond), func(r *recording) (float64, bool) {
			p99 := math.Round(r.timeline.total().latency.p99())
			return p99, p99 > 0
		}},
		// A fault repeats whatever happened to be in flight, from nothing to every client's whole window.
		{"repeats", "legal repeats", "deliveries", 1000, func(r *recording) (sum float64, known bool) {
			for _, repeats := range r.result.Repeats {
				sum += float64(repeats.Deliveries)
			}
			return sum, true
		}},
	}
}

func formatMeasure(value float64, unit string) string {
	if unit == inMicros {
		return shortMicros(int64(value))
	}
	return commas(int(value))
}
