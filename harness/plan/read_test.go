package plan_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/stoat-harness/stoat/harness/plan"
)

func stored(t testing.TB) string {
	text, err := os.ReadFile("testdata/format-1.json")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// Users keep plans, so the stored ones must never be edited to suit a later release.
func TestStoredPlansOfFormat1StillOpen(t *testing.T) {
	g := NewWithT(t)
	g.Expect(plan.Load("testdata/format-1.json")).To(Equal(plan.Plan{
		Format: 1, Name: "every field of format 1", Violates: "loss", Broker: "4.2", Nodes: 3, Queue: plan.Quorum,
		ShortTicks: true, OwnDisks: true, BodyBytes: 512, Prefetch: 10,
		Publishers: []plan.Client{{"go", "mirror-2"}, {"python", "rabbit"}}, Consumers: []plan.Client{{"node", "mirror-1"}},
		Faults: []plan.Fault{
			{"power-cut", plan.All, plan.Declare}, {"delay-clients", "", plan.Calm}, {"partition", plan.Leader, plan.Overlap},
			{"kill", plan.Follower1, plan.Election}, {"pause", plan.Follower2, plan.Resync},
		},
	}))
	g.Expect(plan.Load("testdata/format-1-unsafe.json")).To(And(
		HaveField("Unsafe", plan.Transient), HaveField("BodyBytes", 64), HaveField("Prefetch", 100),
		HaveField("Consumers", []plan.Client{{"python", "rabbit"}}), HaveField("Faults", ContainElement(plan.Fault{"stop", plan.Leader, plan.Overlap})),
	))
}

func TestAPlanAsPeopleSaveItIsTheSamePlan(t *testing.T) {
	g, text := NewWithT(t), stored(t)
	clean, err := plan.Read(strings.NewReader(text))
	g.Expect(string(clean.JSON()), err).To(Equal(text))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), wide,
		strings.NewReplacer(`"queue": "quorum"`, `"Queue" : " Quorum "`, `"kill"`, `"KILL"`, `"leader"`, `"Leader"`, `, "when": "calm"`, `, "when": null`).Replace(text),
	} {
		g.Expect(plan.Read(strings.NewReader(saved))).To(Equal(clean))
	}
}

func TestABadPlanIsRefusedWithItsCause(t *testing.T) {
	text := stored(t)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for cause, bad := range map[string]string{
		"the file is empty":        " \n",
		"at most 64 KiB":           text + strings.Repeat(" ", plan.MaxBytes),
		"exceeded max depth":       strings.Repeat("[", 20_000),
		"a plan must be an object": "[]",
		"prefetch is 0":            with(`"prefetch": 10`, `"prefetch": 0`),
		"a file holds one plan":    text + text,
		"line 7: not JSON":         with(`"nodes": 3,`, `"nodes": 3`),
		`lacks "format"`:           with(`"format": 1,`, ``),
		"upgrade stoat":            with(`"format": 1,`, `"format": 2, "faults": "of a new shape",`),
		`line 6: there is no field "node"; did you mean "nodes"`: with(`"nodes"`, `"node"`),
		`line 23: there is no field "whne"`:                      with(`"when": "election"`, `"whne": "election"`),
		`"nodes" is given twice`:                                 with(`"nodes": 3`, `"nodes": 3, "Nodes": 1`),
		"line 5: broker must be text in quotes":                  with(`"4.2"`, `4.2`),
		"a series or a release":                                  with(`"4.2"`, `"latest"`),
		"it must be 1 or 3":                                      with(`"nodes": 3`, `"nodes": 2`),
		"body_bytes is 99999999":                                 with(`512`, `99999999`),
		`fault 5: there is no fault "paus"; did you mean`:        with(`"pause"`, `"paus"`),
		`publisher 2: there is no language "cobol"`:              with(`"python"`, `"cobol"`),
		`"on" is "all"`:                                          with(`"follower-2"`, `"all"`),
		"the number of faults is 55":                             with(`"faults": [`, `"faults": [`+strings.Repeat(`{"fault":"reset-clients"},`, 50)),
		"needs three nodes of RabbitMQ 3.13":                     with(`"quorum"`, `"mirrored"`),
		"control characters":                                     with(`every field`, `\u001b[2J`),
	} {
		_, err := plan.Read(strings.NewReader(bad))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(stored(f))
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := plan.Read(strings.NewReader(text)); err == nil {
			NewWithT(t).Expect(plan.Read(strings.NewReader(string(p.JSON())))).To(Equal(p))
		}
	})
}

func TestThePlansOfFindingsOpen(t *testing.T) {
	g := NewWithT(t)
	paths, err := filepath.Glob("../../testdata/plans/*.json")
	g.Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		g.Expect(plan.Load(path)).To(HaveField("Violates", Not(BeEmpty())), path)
	}
}
