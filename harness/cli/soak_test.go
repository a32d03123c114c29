package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

const storedPlan = "../plan/testdata/format-1.json"

func TestABadSoakOrReplayLeavesNoEarlierPass(t *testing.T) {
	for line, stays := range map[string]bool{
		"soak --nope": false, "soak --duration 0": false, "soak --queue qourum": false, "soak --image a --broker 4.2": false,
		"replay nonesuch.json": false, "replay --times 0 " + storedPlan: false,
		"soak --plan-only --queue qourum": true, "replay --plan-only nonesuch.json": true,
	} {
		g, out := NewWithT(t), t.TempDir()
		for _, file := range []string{"summary.json", report.SoakFile} {
			g.Expect(os.WriteFile(filepath.Join(out, file), []byte(`{"verdict":"held","scenarios":[]}`), 0o644)).To(Succeed())
		}
		_, err := stoatSays(t, append(strings.Fields(line), "--out", out)...)
		g.Expect(exitCode(err)).To(Equal(exitBadInput), line)
		if stays {
			g.Expect(filepath.Join(out, report.SoakFile)).To(BeAnExistingFile(), line)
			continue
		}
		g.Expect(report.Load(out)).To(And(HaveField("Verdict", check.Inconclusive), HaveField("Reason", err.Error())), line)
		g.Expect(filepath.Join(out, report.SoakFile)).NotTo(BeAnExistingFile(), line)
	}
}

func TestASoakOrReplayThatCannotBeginSaysSoInJSON(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/none.sock")
	for _, line := range []string{"soak", "replay " + storedPlan} {
		printed, err := stoatSays(t, append(strings.Fields(line), "--json", "--out", t.TempDir())...)
		NewWithT(t).Expect(exitCode(err)).To(Equal(exitInconclusive), line)
		NewWithT(t).Expect(printed).To(MatchRegexp(`(?m)^\{"verdict":"inconclusive","reason":".+\}$`), line)
	}
}
