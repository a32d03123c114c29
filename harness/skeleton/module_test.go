//go:build docker

package skeleton_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/skeleton"
)

func TestDockerAUsersModuleRunsItsOwnScenarioFaultAndCheck(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(skeleton.Module{Path: "example.com/chaos", Checkout: "../.."}.Write(dir)).NotTo(BeEmpty())
	// With stoat's own sums, the build asks no checksum database.
	sums, err := os.ReadFile("../../go.sum")
	g.Expect(os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644), err).To(Succeed())

	run := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".", "run")
	run.Dir = dir
	printed, err := run.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(printed))

	summary, err := report.Load(filepath.Join(dir, "results"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(summary.Scenarios).To(ConsistOf(HaveField("Faults", ConsistOf(report.Fault{Kind: "close-connections", Effective: true}))))
	result, err := check.File(filepath.Join(dir, "results", summary.Scenarios[0].History))
	g.Expect(result, err).To(HaveField("Verdict", check.Held))
	g.Expect(result.Checks[check.Expectations].Judged).To(Equal(2), "the budget and the check")
}
