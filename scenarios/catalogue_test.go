package scenarios

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func readAll(t *testing.T, pattern string, skip ...string) string {
	t.Helper()
	g := NewWithT(t)
	paths, err := filepath.Glob(pattern)
	g.Expect(paths, err).NotTo(BeEmpty())
	var all strings.Builder
	for _, path := range paths {
		if len(skip) == 0 || path != skip[0] {
			content, err := os.ReadFile(path)
			g.Expect(err).NotTo(HaveOccurred())
			all.Write(content)
		}
	}
	return all.String()
}

func TestEveryFaultHasAScenarioAnEvidenceTestAndARowInTheManual(t *testing.T) {
	g := NewWithT(t)
	constructors := regexp.MustCompile(`(?m)^func ([A-Z]\w*)\(.*\) Fault \{`).FindAllStringSubmatch(readAll(t, "../harness/fault/*.go"), -1)
	g.Expect(constructors).NotTo(BeEmpty())
	scenarios, evidence, manual := readAll(t, "*.go", "evidence.go"), readAll(t, "evidence.go"), readAll(t, "../docs/faults.md")
	for _, constructor := range constructors {
		name := constructor[1]
		g.Expect(strings.Contains(scenarios, "fault."+name+"(")).To(BeTrue(), "no scenario injects fault.%s", name)
		g.Expect(strings.Contains(evidence, "fault."+name+"(")).To(BeTrue(), "evidence.go does not probe fault.%s", name)
		g.Expect(strings.Contains(manual, "`"+name+"(")).To(BeTrue(), "docs/faults.md has no row for %s", name)
	}
}
