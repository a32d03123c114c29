package harness

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func TestAShellGivesTheRerunCommandsWordsBackUnchanged(t *testing.T) {
	const name = "-its leader's \"$HOME\" `id` *; dies"
	options := Options{
		Command: []string{"printf", `%s\n`},
		Budgets: []budget.Limit{{Kind: budget.Stall, Most: int64(time.Second)}, {Kind: budget.Resync, Most: 1}},
	}
	line := options.rerun(&report.Scenario{Name: name, Image: "rabbitmq:4", Digest: "rabbitmq@sha256:ab", Budgets: []budget.Outcome{{Kind: budget.Stall}}})
	printed, err := exec.Command("sh", "-c", line).Output()
	NewWithT(t).Expect(strings.Split(string(printed), "\n"), err).To(Equal(
		[]string{"--max-stall=1s", "--image", "rabbitmq@sha256:ab", "--out", "results/rerun", "--", name, ""}))
}

func TestUnderGoTestTheRerunCommandIsGoTest(t *testing.T) {
	line := Options{test: "TestChaos"}.rerun(&report.Scenario{Name: "a leader dies", Digest: "sha256:ab"})
	NewWithT(t).Expect(line).To(MatchRegexp(
		`^env STOAT_RERUN=sha256:ab go test -count=1 (-tags=\S+ )?github.com/stoat-harness/stoat/harness '-run=\^TestChaos\$' '-ginkgo.focus=a leader dies'$`))
}

func TestWhichBrokersASetUpAppliesTo(t *testing.T) {
	for _, test := range []struct {
		wish        Setup
		fits, other []string
	}{
		{ThreeNodes, []string{"3.13.7", "4.2.5"}, nil},
		{Mirroring, []string{"3.12.1", "3.13.7"}, []string{"4.0.0-rc.1", "4.2.5"}},
		{Version("4.1"), []string{"4.1.0", "4.1.8"}, []string{"4.10.0", "4.2.5"}},
		{Version("4.1.2"), []string{"4.1.2"}, []string{"4.1.3"}},
		{Since("4.0"), []string{"4.0.0", "4.3.0-beta.1"}, []string{"3.13.7"}},
	} {
		var s setup
		test.wish(&s)
		for _, version := range test.fits {
			NewWithT(t).Expect(s.whyNot(semver.MustParse(version))).To(BeEmpty(), version)
		}
		for _, version := range test.other {
			NewWithT(t).Expect(s.whyNot(semver.MustParse(version))).To(ContainSubstring(version))
		}
	}
}

func TestARunsBudgetMustBindAScenarioThatIsNoControl(t *testing.T) {
	g, limits := NewWithT(t), []budget.Limit{{Kind: budget.Stall, Most: 1}}
	measured := []budget.Outcome{{Kind: budget.Stall}}
	scenarios := []*report.Scenario{{Expected: check.Held, Passed: true}, {Expected: check.Violated, Passed: true, Budgets: measured}}
	g.Expect(unmeasuredBudget(limits, scenarios)).To(MatchError(ContainSubstring("nothing to measure")))
	g.Expect(unmeasuredBudget(limits, append(scenarios, &report.Scenario{Expected: check.Held, Passed: true, Budgets: measured}))).To(Succeed())
}

func TestATrialRunsAgainOnItsImageAndSparesItsEvidence(t *testing.T) {
	trial := Trial{Rerun: func(folder string) []string { return []string{"replay", folder + "/plan.json"} }}
	NewWithT(t).Expect(trial.rerun(&report.Scenario{Image: "rabbitmq:4.2", Digest: "sha256:abc"}, "a b")).To(
		HaveSuffix(" replay 'a b/plan.json' --image sha256:abc --out results/rerun"))
}
