package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
)

func TestAFailureEndsWithItsRerunCommandInPlainText(t *testing.T) {
	g, out := NewWithT(t), &strings.Builder{}
	failed := &Scenario{
		Name: "it \x1b[2Jfails", Expected: check.Held, Verdict: check.Violated, Seconds: 1, Rerun: "stoat run it",
		OutOfMemory: []string{"mirror-1"}, ClusterUsedBy: []string{"another"},
	}
	summary := &Summary{
		Scenarios: []*Scenario{failed, {Passed: true}, {}}, NotApplicable: []*Scenario{{}}, Libraries: map[string]string{"pika": "1.2"},
	}
	progress := NewProgress(out)
	progress.Begin(summary, 0)
	progress.End(summary, failed, "out")
	g.Expect(out.String()).To(MatchRegexp(`(?s)memory: mirror-1\n.*before by: another\n.*pika 1.2\n.*run it again: stoat run it\n$`))
	progress.Verdict(summary, "out")
	g.Expect(out.String()).To(And(ContainSubstring("\n1 passed, 1 failed, 2 skipped\n"), Not(ContainSubstring("\x1b"))))
}

func TestLinesOfSeveralProcessesStayWhole(t *testing.T) {
	var out strings.Builder
	progress := NewProgress(&out)
	a, b := progress.Tagged("a"), progress.Tagged("b")
	fmt.Fprint(a, "one ")
	fmt.Fprint(b, "other\nhalf")
	fmt.Fprint(a, "line\n")
	NewWithT(t).Expect(out.String()).To(Equal("b | other\na | one line\n"))
}

func TestTheLiveLineFitsAndGivesUpTheNameFirst(t *testing.T) {
	line := liveLine{
		place: "[2/9]", name: strings.Repeat("long\n", 40), rest: time.Minute,
		status: Status{Faults: []string{"kill rabbit"}, Confirmed: 4211, Waiting: "waiting"},
	}
	NewWithT(t).Expect(line.text(79)).To(MatchRegexp(`^\[2/9\] long .* · fault: kill rabbit · 4,211 confirmed · about 1m1s left$`))
	for width := range 300 {
		NewWithT(t).Expect(ansi.StringWidth(line.text(width))).To(BeNumerically("<=", width))
	}
}

func TestTheVerdictNamesOnlyFilesThatWereWritten(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	printed := func() string {
		var out strings.Builder
		NewProgress(&out).Verdict(&Summary{}, dir)
		return out.String()
	}
	g.Expect(printed()).NotTo(ContainSubstring("results:"))
	summary, page := filepath.Join(dir, summaryFile), filepath.Join(dir, PageFile)
	g.Expect(os.WriteFile(summary, nil, 0o644)).To(Succeed())
	g.Expect(printed()).To(HaveSuffix("results: " + summary + "\n"))
	g.Expect(os.WriteFile(page, nil, 0o644)).To(Succeed())
	g.Expect(printed()).To(HaveSuffix("results: " + page + ", " + summary + "\n"))
}
