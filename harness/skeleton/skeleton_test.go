package skeleton_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/skeleton"
)

func TestTheModuleRequiresTheReleaseThatWroteIt(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "new")
	g.Expect(skeleton.Module{Path: "chaos", Version: "v1.2.3"}.Write(dir)).To(ContainElements("main.go", "scenarios.go", "fault.go", "check.go"))
	g.Expect(os.ReadFile(filepath.Join(dir, "go.mod"))).To(ContainSubstring("require " + skeleton.StoatModule + " v1.2.3"))
}

func TestNothingIsWrittenIfAnythingIsWrong(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(skeleton.Module{Path: "a\nreplace b"}.Write(dir)).Error().To(MatchError(ContainSubstring("--module")))
	g.Expect(skeleton.Module{Path: "chaos", Checkout: dir}.Write(dir)).Error().To(MatchError(ContainSubstring("not a checkout")))
	g.Expect(os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o644)).To(Succeed())
	g.Expect(skeleton.Module{Path: "chaos"}.Write(dir)).Error().To(MatchError(ContainSubstring("there already")))
	g.Expect(os.ReadDir(dir)).To(HaveLen(1))
}
