package budget

import (
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// Cost is a measurement. An Endless one was still growing when the scenario stopped looking.
type Cost struct {
	Amount  int64
	Endless bool
}

// Costs has an entry for each kind that there was something to measure of.
type Costs map[Kind]Cost

// Measure reads the history at path. steady says that publishers sent without a break, since
// otherwise a silence is no stall.
func Measure(path string, steady bool) (Costs, error) {
	result, err := check.File(path)
	if err != nil {
		return nil, err
	}
	return MeasureJudged(path, result, steady)
}

// MeasureJudged is Measure for a caller that has the history's result already.
func MeasureJudged(path string, result *check.Result, steady bool) (Costs, error) {
	costs := Costs{}
	for _, fault := range result.Faults {
		if steady && fault.Confirms != nil {
			costs.raise(Stall, fault.Confirms.Stall, !fault.Confirms.Resumed)
		}
	}
	if result.Delivered > 0 {
		var repeats int64
		for _, cause := range result.Repeats {
			repeats += int64(cause.Deliveries)
		}
		costs[Repeats] = Cost{Amount: repeats}
	}
	err := costs.measureTimes(path)
	if resync := result.Checks[check.Resync]; resync != nil && resync.Count > 0 {
		costs.raise(Resync, 0, true)
	}
	return costs, err
}

func (c Costs) raise(kind Kind, microseconds int64, endless bool) {
	c[kind] = Cost{max(c[kind].Amount, microseconds*int64(time.Microsecond)), c[kind].Endless || endless}
}

// measureTimes counts a message's latency from its first attempt, so that a retry hides no delay.
// The checker's percentiles are by attempt and rounded down, which could pass a budget that was missed.
func (c Costs) measureTimes(path string) error {
	file, err := history.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var latencies []int64
	unconfirmed, healed := map[string]int64{}, int64(-1)
	err = history.Scan(file, func(lines []history.Line) error {
		for _, line := range lines {
			published, waiting := unconfirmed[line.ID]
			switch {
			case !line.HasT:
			case line.Type == history.Publish && !waiting:
				unconfirmed[strings.Clone(line.ID)] = line.T
			case line.Type == history.Confirm && waiting:
				delete(unconfirmed, line.ID)
				if !line.Assumed {
					latencies = append(latencies, line.T-published)
				}
			case line.Type == history.Heal:
				healed = line.T
			case line.Type == history.Replica && healed >= 0:
				c.raise(Resync, line.T-healed, false)
			}
		}
		return nil
	})
	if len(latencies) > 0 {
		slices.Sort(latencies)
		c.raise(P99, latencies[(len(latencies)*99+99)/100-1], false)
	}
	return err
}
