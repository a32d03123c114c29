package report_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func scenarioKinds() (held, caught, broken, uncaught, unfinished *report.Scenario) {
	return &report.Scenario{Name: "held", Expected: check.Held, Verdict: check.Held, Passed: true},
		&report.Scenario{Name: "caught", Expected: check.Violated, Verdict: check.Violated, Passed: true},
		&report.Scenario{Name: `<broken & "odd">`, Expected: check.Held, Verdict: check.Violated, Reason: "violated: loss\n]]><\x00"},
		&report.Scenario{Name: "uncaught", Expected: check.Violated, Verdict: check.Held},
		&report.Scenario{Name: "unfinished", Expected: check.Held}
}

func TestARunHoldsOnlyIfSomethingRanAndAllPassed(t *testing.T) {
	held, caught, broken, uncaught, unfinished := scenarioKinds()
	for name, test := range map[string]struct {
		summary report.Summary
		want    check.Verdict
	}{
		"nothing ran":             {report.Summary{}, check.Inconclusive},
		"all passed":              {report.Summary{Scenarios: []*report.Scenario{held, caught}}, check.Held},
		"all passed, interrupted": {report.Summary{Scenarios: []*report.Scenario{held}, Reason: "interrupted"}, check.Inconclusive},
		"a control slipped":       {report.Summary{Scenarios: []*report.Scenario{held, uncaught}}, check.Inconclusive},
		"one did not finish":      {report.Summary{Scenarios: []*report.Scenario{unfinished, held}}, check.Inconclusive},
		"one was violated":        {report.Summary{Scenarios: []*report.Scenario{unfinished, broken}, Reason: "interrupted"}, check.Violated},
	} {
		test.summary.Judge()
		NewWithT(t).Expect(test.summary.Verdict).To(Equal(test.want), name)
	}
}

func TestJUnitHasViolatedAsAFailureAndInconclusiveAsAnError(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	held, caught, broken, uncaught, unfinished := scenarioKinds()
	g.Expect((&report.Summary{Scenarios: []*report.Scenario{held, caught, broken, uncaught, unfinished}}).Save(dir)).To(Succeed())

	content, err := os.ReadFile(filepath.Join(dir, "junit.xml"))
	g.Expect(err).NotTo(HaveOccurred())
	var junit struct {
		Cases []struct {
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	g.Expect(xml.Unmarshal(content, &junit)).To(Succeed())
	outcomes := map[string][2]bool{}
	for _, test := range junit.Cases {
		outcomes[test.Name] = [2]bool{test.Failure != nil, test.Error != nil}
	}
	g.Expect(outcomes).To(Equal(map[string][2]bool{
		"held": {}, "caught": {}, broken.Name: {true, false}, "uncaught": {false, true}, "unfinished": {false, true},
	}))
}
