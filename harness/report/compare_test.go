package report_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func compared(t *testing.T, before, after []play) *report.Comparison {
	t.Helper()
	oldDir, _ := resultFolder(t, before...)
	newDir, _ := resultFolder(t, after...)
	comparison, err := report.Compare(oldDir, newDir)
	must(t, err)
	return comparison
}

func TestCompareTellsWhatBecameOfEachScenario(t *testing.T) {
	fine, lossy, torn, other := play{}, play{loseEvery: 9}, play{unfinished: true}, play{name: "b"}
	older, leftOut := play{broker: "3.13.7"}, play{leftOut: true}
	for name, test := range map[string]struct {
		before, after []play
		changes       string
		verdict       check.Verdict
	}{
		"a patch release":         {[]play{{broker: "4.2.4"}}, []play{fine}, "unchanged", check.Held},
		"an upgrade that loses":   {[]play{older}, []play{lossy}, "new violation", check.Violated},
		"one repeat of three":     {[]play{fine}, []play{fine, lossy, fine}, "new violation", check.Violated},
		"fewer repeats":           {[]play{fine, fine}, []play{fine}, "unchanged", check.Held},
		"a known violation":       {[]play{lossy}, []play{lossy}, "still violated", check.Held},
		"another check too":       {[]play{lossy}, []play{{loseEvery: 9, phantom: true}}, "new violation", check.Violated},
		"a doubt turns violation": {[]play{torn}, []play{lossy}, "new violation", check.Violated},
		"a violation turns doubt": {[]play{lossy}, []play{torn}, "still not passing", check.Inconclusive},
		"a new doubt":             {[]play{fine}, []play{torn}, "newly not passing", check.Violated},
		"a control gets away":     {[]play{{control: true, loseEvery: 9}}, []play{{control: true}}, "newly not passing", check.Violated},
		"a fix and an addition":   {[]play{lossy}, []play{fine, other}, "fixed, added", check.Held},
		"an addition that loses":  {[]play{other}, []play{other, lossy}, "unchanged, new violation", check.Violated},
		"gone":                    {[]play{fine, other}, []play{other}, "missing, unchanged", check.Violated},
		"does not apply":          {[]play{older, other}, []play{leftOut, other}, "not applicable, unchanged", check.Held},
		"nothing in common":       {[]play{older}, []play{leftOut}, "not applicable", check.Inconclusive},
		"a matrix, reordered":     {[]play{older, lossy}, []play{lossy, older}, "unchanged, still violated", check.Held},
		"a series is dropped":     {[]play{older, fine}, []play{fine}, "unchanged, missing", check.Violated},
		"its only series dropped": {[]play{older, leftOut, other}, []play{leftOut, other}, "missing, unchanged", check.Violated},
	} {
		comparison := compared(t, test.before, test.after)
		var changes []string
		for _, s := range comparison.Scenarios {
			changes = append(changes, string(s.Change))
		}
		if got := strings.Join(changes, ", "); got != test.changes || comparison.Verdict != test.verdict {
			t.Errorf("%s: %s and %s, want %s and %s", name, got, comparison.Verdict, test.changes, test.verdict)
		}
	}
}

func TestCompareDoesNotTakeNoiseForAChange(t *testing.T) {
	stalls := func(seconds ...float64) (plays []play) {
		for _, s := range seconds {
			plays = append(plays, play{stall: time.Duration(s * float64(time.Second))})
		}
		return plays
	}
	for name, test := range map[string]struct {
		before, after []play
		trend         string
	}{
		"many times, but little": {stalls(0.05), stalls(0.9), "same"},
		"much, but not double":   {stalls(20), stalls(30), "same"},
		"repeats that overlap":   {stalls(1, 1, 9), stalls(8, 8, 8), "same"},
		"worse":                  {stalls(1, 2), stalls(8, 9), "worse"},
		"better":                 {stalls(9), stalls(1), "better"},
	} {
		g, comparison := NewWithT(t), compared(t, test.before, test.after)
		g.Expect(comparison.Verdict).To(Equal(check.Held), name)
		g.Expect(comparison.Scenarios[0].Measures).To(ContainElement(And(HaveField("Name", "stall"), HaveField("Trend", test.trend))), name)
	}
}

func TestComparePrintsVersionsAndFigures(t *testing.T) {
	oldDir, before := resultFolder(t, play{name: "a\x1b[2J", broker: "4.1.3", stall: time.Second, resync: 9 * time.Second})
	newDir, after := resultFolder(t, play{name: "a\x1b[2J", stall: 8 * time.Second, resync: time.Second})
	before.Libraries, after.Libraries = map[string]string{"pika": "1.2.0", "flask": "2"}, map[string]string{"pika": "1.3.1", "flask": "2"}
	after.Reason = "interrupted"
	must(t, before.Save(oldDir))
	must(t, after.Save(newDir))
	comparison, err := report.Compare(oldDir, newDir)
	must(t, err)
	var out strings.Builder
	comparison.Print(&out, false)
	NewWithT(t).Expect(out.String()).To(Equal(`RabbitMQ: 4.1.3 → 4.2.5
pika: 1.2.0 → 1.3.1

✓ still passes: a\x1b[2J (4.1.3 → 4.2.5)
    longest stall              1s → 8s       worse
    resync time                9s → 1s       better
? the new run is not complete: interrupted

inconclusive: 1 unchanged
`))
}
