package report

import (
	"fmt"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/stoat-harness/stoat/harness/check"
)

func (t *terminal) fault(f check.FaultReport) {
	t.gap()
	title := fmt.Sprintf("fault %s: %s %s", f.ID, f.Kind, f.Target)
	if f.At > 0 {
		title += " at " + shortMicros(f.At)
	}
	if f.HealedAt > f.At {
		title += ", healed after " + shortMicros(f.HealedAt-f.At)
	}
	t.line(lipgloss.NewStyle().Bold(true), "%s", title)
	if f.Effective {
		t.indented("evidence: " + f.Evidence)
	} else {
		t.line(styleOf(check.Inconclusive), "    no effect was seen")
	}
	t.impact("confirms", f.Confirms)
	t.impact("deliveries", f.Deliveries)
}

func (t *terminal) impact(what string, impact *check.Impact) {
	if impact == nil {
		return
	}
	line := fmt.Sprintf("%s stopped for %s", what, shortMicros(impact.Stall))
	if !impact.Resumed {
		line += " and did not resume"
	}
	var phases []string
	for i, latency := range []check.Latency{impact.Before, impact.During, impact.After} {
		if latency.Samples > 0 {
			phases = append(phases, fmt.Sprintf("%s %s/%s/%s", []string{"before", "during", "after"}[i],
				shortMicros(latency.P50), shortMicros(latency.P95), shortMicros(latency.P99)))
		}
	}
	t.indented(line)
	if phases != nil {
		t.indented("  latency p50/p95/p99: " + strings.Join(phases, ", "))
	}
}

// shortMicros writes microseconds with three significant digits.
func shortMicros(micros int64) string {
	unit := time.Microsecond
	for n := micros; n >= 1000 && unit < time.Second; n /= 10 {
		unit *= 10
	}
	return (time.Duration(micros) * time.Microsecond).Round(unit).String()
}
