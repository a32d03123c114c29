//go:build docker

package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/verify"
)

// verified runs the command on a sample system, and returns the verdicts by queue. It expects no secret and no host in any output.
func verified(t *testing.T, code int, sample string, flags ...string) (verify.Outcome, map[string]check.Verdict) {
	t.Helper()
	g := NewWithT(t)
	files, err := filepath.Abs("../../testdata/systems/" + sample)
	g.Expect(err).NotTo(HaveOccurred())
	if _, err := os.Stat(files + ".rabbitmq.conf"); err == nil {
		flags = append(flags, "--conf", files+".rabbitmq.conf")
	}
	emptyFolder(t)
	printed := stoat(t, code, append([]string{"verify", "--json", "--definitions", files + ".definitions.json"}, flags...)...)
	g.Expect(printed).NotTo(ContainSubstring("canary"))
	g.Expect(filepath.WalkDir("results", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			g.Expect(os.ReadFile(path)).NotTo(Or(ContainSubstring("canary"), ContainSubstring("Y2FuYXJ5")), path)
		}
		return err
	})).To(Succeed())

	var outcome verify.Outcome
	g.Expect(json.Unmarshal([]byte(printed), &outcome)).To(Succeed())
	verdicts := map[string]check.Verdict{}
	for _, cell := range outcome.Verification.Cells {
		verdicts[cell.Queue] = cell.Verdict
	}
	return outcome, verdicts
}

func TestDockerVerifyTellsWhichQueuesAWipedNodeLoses(t *testing.T) {
	_, verdicts := verified(t, 1, "shop", "--faults", "wipe")
	NewWithT(t).Expect(verdicts).To(Equal(map[string]check.Verdict{
		"orders": check.Held, "prices": check.Held, "reminders.wait": check.Held, "reminders": check.Held, "audit": check.Held, "billing/invoices": check.Held,
		"mail": check.Violated, "sessions": check.Violated,
	}))
}

func TestDockerVerifyRehearsesAnUpgrade(t *testing.T) {
	g := NewWithT(t)
	outcome, verdicts := verified(t, 1, "legacy", "--upgrade-to", "4.2", "--skip", "scratch")
	g.Expect(verdicts).To(Equal(map[string]check.Verdict{"jobs": check.Violated, "reports": check.Violated, "payments": check.Held}))
	g.Expect(outcome.Verification.Cells).To(ContainElement(HaveField("Advice", ContainSubstring("left without replicas"))))
	g.Expect(outcome.Verification.Findings).To(ContainElement(And(HaveField("Subject", `policy "ha" in "/"`), HaveField("Text", ContainSubstring("refuses")))))
}
