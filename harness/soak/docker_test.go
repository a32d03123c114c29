//go:build docker

package soak

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
)

func TestDockerASoakFindsTheLossOfTransientMessages(t *testing.T) {
	g, place := NewWithT(t), Place{Out: t.TempDir(), Progress: os.Stdout}
	wishes := plan.Wishes{Seed: 1, Broker: "4.2", Unsafe: plan.Transient}
	found, summary, err := Soak(t.Context(), place, wishes, Limits{Duration: 10 * time.Minute, FirstViolation: true})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(summary.Verdict).To(Equal(check.Violated))
	g.Expect(found.Alarms).To(HaveLen(1))
	g.Expect(plan.Load(found.Alarms[0].Plan)).To(HaveField("Violates", check.NoLoss))
	for _, scenario := range summary.Scenarios {
		g.Expect(check.File(filepath.Join(place.Out, scenario.History))).To(HaveField("Verdict", scenario.Verdict))
	}
}
