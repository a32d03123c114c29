package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/interop"
	"github.com/stoat-harness/stoat/harness/report"
)

func TestABadInteropLeavesNoEarlierResult(t *testing.T) {
	for flags, want := range map[string]string{
		"--baselin x":                    `did you mean "--baseline"`,
		"--baseline none.json":           "none.json",
		"--write-baseline none/new.json": "--write-baseline",
		"--client java":                  "NAME=COMMAND",
		"--client ../a=true":             "NAME=COMMAND",
		"--client wire=true":             "taken",
		"--client a=true --client A=:":   "taken",
		"--up":                           "stoat up",
		"--up --image a":                 "takes no --image",
		"nonesuch":                       "no case has",
	} {
		g, out := NewWithT(t), t.TempDir()
		stale := []string{filepath.Join(out, interop.File), filepath.Join(out, report.PageFile)}
		for _, file := range stale {
			g.Expect(os.WriteFile(file, []byte("{}"), 0o644)).To(Succeed())
		}
		_, err := stoatSays(t, append(strings.Fields("interop "+flags), "--out", out)...)
		g.Expect(err).To(MatchError(ContainSubstring(want)), flags)
		g.Expect(exitCode(err)).To(Equal(exitBadInput), flags)
		g.Expect(stale).To(HaveEach(Not(BeAnExistingFile())), flags)
	}
}

func TestConformanceNeedsOneWholeClient(t *testing.T) {
	for line, want := range map[string]string{"": "give either", "--publisher a": "give either", "go --consumer a": "give either", "rubby": `did you mean "ruby"`} {
		_, err := stoatSays(t, strings.Fields("conformance "+line)...)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), line)
		NewWithT(t).Expect(exitCode(err)).To(Equal(exitBadInput), line)
	}
}
