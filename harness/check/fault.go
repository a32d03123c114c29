package check

import (
	"fmt"
	"math"
	"strings"

	"github.com/stoat-harness/stoat/harness/history"
)

// instant is a time in microseconds or, for a line without one, minus its number. It serves
// stories and latencies, and no verdict.
type instant int64

func instantOf(line *history.Line) instant {
	if line.HasT {
		return instant(max(line.T, 0))
	}
	return instant(-line.Number)
}

func (i instant) timed() bool { return i >= 0 }

func (i instant) String() string {
	if !i.timed() {
		return fmt.Sprintf("line %d", -i)
	}
	return fmt.Sprintf("%d.%06d s", i/1e6, i%1e6)
}

// mark is where one of the harness's lines stands.
type mark struct {
	at   instant
	line int
}

// before compares by time where both have one, and by line where the instant has none.
func (m mark) before(i instant) bool {
	if i.timed() {
		return m.at <= i
	}
	return m.line < int(-i)
}

type fault struct {
	kind, target   string
	evidence       []string
	asked, healed  bool
	began, stopped mark
}

func (f *fault) observe(line *history.Line) {
	here := mark{instantOf(line), line.Number}
	switch event := line.Harness; event.Type {
	case history.Fault:
		if !f.asked {
			f.asked, f.kind, f.target, f.began = true, event.Kind, event.Target, here
		}
	case history.Effect:
		f.evidence = append(f.evidence, event.Evidence)
	default:
		f.healed, f.stopped = true, here
	}
}

// window is when the fault was active.
func (f *fault) window() (from, to instant) {
	if f.healed && f.stopped.at >= f.began.at {
		return f.began.at, f.stopped.at
	}
	return f.began.at, math.MaxInt64
}

func (l *ledger) faultReports() (reports []FaultReport) {
	confirms, deliveries := l.impacts()
	for row, f := range l.faults.all() {
		if f.asked {
			reports = append(reports, FaultReport{
				ID: l.faults.name(row), Kind: f.kind, Target: f.target,
				Evidence: strings.Join(f.evidence, "; "), Effective: len(f.evidence) > 0,
				Healed: f.healed, At: int64(max(f.began.at, 0)), HealedAt: int64(max(f.stopped.at, 0)),
				Confirms: confirms[row], Deliveries: deliveries[row],
			})
		}
	}
	return reports
}

// faultAround names the faults that were active between two instants. Failing that it names
// the one before or, if ahead is set, the one after: a message is lost after its confirm.
func (l *ledger) faultAround(from, to instant, ahead bool) string {
	const most = 5
	var active []string
	earlier, later := none, none
	for row, f := range l.faults.all() {
		switch {
		case !f.asked:
		case !f.began.before(to):
			if later == none {
				later = row
			}
		case f.healed && f.stopped.before(from):
			earlier = row
		case len(active) < most:
			active = append(active, l.describeFault(row))
		}
	}
	switch {
	case len(active) > 0:
		return "during " + strings.Join(active, " and ")
	case later != none && (ahead || earlier == none):
		return "before " + l.describeFault(later)
	case earlier != none:
		return "after " + l.describeFault(earlier)
	}
	return ""
}

func (l *ledger) describeFault(row ref) string {
	f := l.faults.at(row)
	return fmt.Sprintf("fault %s (%s %s, at %v)", l.faults.name(row), f.kind, f.target, f.began.at)
}
