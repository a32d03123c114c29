package report_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func TestChecksPrintsAResult(t *testing.T) {
	var out strings.Builder
	report.Checks(&out, &check.Result{
		Verdict: check.Violated, Scenario: "leader dies", Confirmed: 18211,
		Promises: []check.Name{check.NoLoss, check.NoPhantom},
		Waived:   map[check.Name]string{check.Order: "competing consumers"},
		Reasons:  []string{"no backlog"}, Notes: []string{"net_ticktime is 5"},
		Checks: map[check.Name]*check.Outcome{
			check.NoLoss: {Verdict: check.Violated, Count: 1200, Untold: 1197, Stories: []check.Story{
				{First: "m1\x1b[2J", Last: "m3", Count: 3, What: "gone", Life: []string{"published"}, Fault: "during fault f1"},
			}},
			check.NoPhantom: {Verdict: check.Held, Judged: 17011},
			check.Order:     {},
		},
		Faults: []check.FaultReport{{
			ID: "f1", Kind: "kill", Target: "rabbit", Evidence: "exit 137", Effective: true, At: 1_234_567, HealedAt: 3_234_567,
			Confirms: &check.Impact{Stall: 512_345, Resumed: true, During: check.Latency{Samples: 9, P50: 1200, P95: 30_000, P99: 510_000}},
		}},
		Repeats: []check.Repeats{{Cause: check.Redelivered, Deliveries: 6, Messages: 5, IDs: []string{"a", "b", "c", "d", "e"}}},
	})
	const want = `✗ no loss         1,200 of 18,211 confirmed
✓ no phantom      0 of 17,011 delivered
? order           0 of 0 judged (waived)

fault f1: kill rabbit at 1.23s, healed after 2s
    evidence: exit 137
    confirms stopped for 512ms
      latency p50/p95/p99: during 1.2ms/30ms/510ms

legal repeats
    6 because the broker redelivered: a, b, c and 2 more

✗ loss: m1\x1b[2J to m3 (3 messages); m1\x1b[2J: gone
    published
    during fault f1
  and 1,197 more; ` + "`stoat check FILE --explain ID`" + ` tells any message's story

violated: leader dies
  ? no backlog
  waived order: competing consumers
  note: net_ticktime is 5
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
