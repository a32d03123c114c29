package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
)

// mostInconclusive plans in a row end a soak: the machine is then the likely cause.
const mostInconclusive = 5

// Limits say when a soak begins no more plans. A zero is no limit.
type Limits struct {
	Duration time.Duration
	Plans    int
	// FirstViolation ends it at one.
	FirstViolation bool
}

// Report is what a soak found, beyond its summary.
type Report struct {
	Format       int    `json:"format"`
	Seed         uint64 `json:"seed"`
	Broker       string `json:"broker"`
	Held         int    `json:"held"`
	Violated     int    `json:"violated"`
	Inconclusive int    `json:"inconclusive"`
	// Tried has the pairs of faults that both bit in a plan with a verdict, and Untried the rest that the rules allow.
	Tried   []plan.Pair `json:"pairs_tried"`
	Untried []plan.Pair `json:"pairs_untried"`
	// LiveKiB is the memory that stoat held on to after each plan.
	LiveKiB []uint64 `json:"live_kib"`
	// Alarms are the plans that did not hold.
	Alarms []Outcome `json:"alarms"`
}

// Soak runs the plans of a seed until a limit or Ctrl-C. The summary's verdict is that of the plans that finished.
func Soak(ctx context.Context, place Place, wishes plan.Wishes, limits Limits) (*Report, *report.Summary, error) {
	var found *Report
	summary, err := place.open(ctx, func(b bench) error {
		if b.Image != "" {
			wishes.Broker = b.series.Broker()
		}
		deck, err := plan.NewDeck(wishes)
		if err != nil {
			return fmt.Errorf("%w: %w", harness.ErrUsage, err)
		}
		fmt.Fprintf(b.series.Progress(), "soaking RabbitMQ %s with the seed %d\n", wishes.Broker, wishes.Seed)
		found, err = search(deck, limits, b.run)
		text, _ := json.Marshal(found) // a Report holds nothing that can fail to encode
		return errors.Join(err, os.WriteFile(filepath.Join(b.Out, report.SoakFile), append(text, '\n'), 0o644))
	})
	return found, summary, err
}

func search(deck *plan.Deck, limits Limits, run runner) (*Report, error) {
	wishes := deck.Wishes()
	r := &Report{Format: 1, Seed: wishes.Seed, Broker: wishes.Broker, Tried: []plan.Pair{}, Untried: wishes.Pairs(), Alarms: []Outcome{}}
	began, inARow := time.Now(), 0
	for limits.allow(r, time.Since(began)) {
		p := deck.Next()
		o, finished := run(p, p.Name)
		if !finished {
			break
		}
		r.LiveKiB = append(r.LiveKiB, liveKiB())
		if inARow++; o.Verdict != check.Inconclusive {
			inARow = 0
		}
		if r.add(p, o); inARow == mostInconclusive {
			return r, fmt.Errorf("%d plans in a row were inconclusive; the last: %s", inARow, o.Reason)
		}
	}
	if r.plans() == 0 {
		return r, errNoRun
	}
	return r, nil
}

func liveKiB() uint64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return (memory.HeapAlloc + memory.StackInuse) >> 10
}

func (l Limits) allow(r *Report, elapsed time.Duration) bool {
	return r.plans() == 0 || (l.Duration == 0 || elapsed < l.Duration) && (l.Plans == 0 || r.plans() < l.Plans) && (!l.FirstViolation || r.Violated == 0)
}

func (r *Report) plans() int { return r.Held + r.Violated + r.Inconclusive }

func (r *Report) add(p plan.Plan, o Outcome) {
	switch o.Verdict {
	case check.Held:
		r.Held++
	case check.Violated:
		r.Violated++
	default:
		r.Inconclusive++
	}
	if o.Verdict != check.Inconclusive {
		p.Faults = p.Faults[:len(o.result.Faults)] // a stuck cluster meets no more
		for _, pair := range p.Pairs() {
			if index := slices.Index(r.Untried, pair); index >= 0 {
				r.Tried, r.Untried = append(r.Tried, pair), slices.Delete(r.Untried, index, index+1)
			}
		}
	}
	if o.result = nil; o.Verdict != check.Held {
		r.Alarms = append(r.Alarms, o)
	}
}

// Print tells each alarm, and the coverage.
func (r *Report) Print(w io.Writer) {
	for _, o := range r.Alarms {
		fmt.Fprintf(w, "\n%s: %s\n", o.Verdict, o.Plan)
		o.print(w)
	}
	fmt.Fprintf(w, "\nseed %d on RabbitMQ %s: %d held, %d violated, %d inconclusive\n", r.Seed, r.Broker, r.Held, r.Violated, r.Inconclusive)
	fmt.Fprintln(w, Coverage(len(r.Tried), len(r.Tried)+len(r.Untried)))
}

// Coverage is a line about the pairs of faults.
func Coverage(tried, possible int) string {
	return fmt.Sprintf("coverage: %d of %d pairs of faults (%d%%)", tried, possible, 100*tried/max(possible, 1))
}

func (o Outcome) print(w io.Writer) {
	if o.Reason != "" {
		fmt.Fprintf(w, "  %.300s\n", o.Reason)
	}
	for _, v := range o.Violations {
		fmt.Fprintln(w, " ", strings.ReplaceAll(v.String(), "\n", "\n  "))
	}
}
