package report

import (
	"time"

	"github.com/stoat-harness/stoat/harness/budget"
)

// measure is a figure of one scenario. Between two runs on shared machines it moves a good deal
// with nothing changed, so a change counts only if it is at least noiseRatio times and at least floor.
type measure struct {
	kind        budget.Kind
	label, unit string
	floor       float64
}

const (
	noiseRatio = 2
	inMicros   = "us"
)

func measures() []measure {
	const second = 1e6
	return []measure{
		{budget.Stall, "longest stall", inMicros, 2 * second},
		{budget.Resync, "resync time", inMicros, 3 * second},
		{budget.P99, "p99 confirm latency", inMicros, second / 2},
		// A fault repeats whatever happened to be in flight, from nothing to every client's whole window.
		{budget.Repeats, "legal repeats", "deliveries", 1000},
	}
}

// of is what a budget would be held against. A wait that never ended has no length.
func (m measure) of(r *recording) (value float64, known bool) {
	cost, known := r.costs[m.kind]
	if m.unit == inMicros {
		cost.Amount = time.Duration(cost.Amount).Microseconds()
	}
	return float64(cost.Amount), known && !cost.Endless
}

func formatMeasure(value float64, unit string) string {
	if unit == inMicros {
		return shortMicros(int64(value))
	}
	return commas(int(value))
}
