package soak

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/plan"
)

// The printed files join the folder scenarios through an overlay, so nothing is written there.
func TestPrintedScenariosCompile(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	scenarios, err := filepath.Abs("../../scenarios")
	g.Expect(err).NotTo(HaveOccurred())
	overlay, printed := map[string]string{}, map[string]bool{}
	wishes := []plan.Wishes{{Broker: "4.2", Privileged: true, Faults: 10}, {Broker: "3.13"}, {Broker: "4.2", Faults: 1}}
	for _, flaw := range plan.Flaws() {
		wishes = append(wishes, plan.Wishes{Broker: "4.2", Unsafe: flaw})
	}
	for _, wish := range wishes {
		deck := deckOf(t, wish)
		for range 10 + 8*wish.Faults {
			p := deck.Next()
			p.Name, p.Violates = "\"), panic(`%s \\", check.Names()[len(overlay)%len(check.Names())]
			source, err := Scenario(p)
			name := fmt.Sprintf("printed%d.go", len(overlay))
			g.Expect(os.WriteFile(filepath.Join(dir, name), source, 0o644), err).To(Succeed())
			overlay[filepath.Join(scenarios, name)] = filepath.Join(dir, name)
			for _, f := range p.Faults {
				printed[f.Name] = true
			}
		}
	}
	g.Expect(printed).To(HaveLen(len(fault.Kinds())))
	text, err := json.Marshal(map[string]any{"Replace": overlay})
	g.Expect(os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o644), err).To(Succeed())
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", filepath.Join(dir, "overlay.json"), scenarios).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
}

func TestTheScenarioTakesThePlansStepsInOrder(t *testing.T) {
	g := NewWithT(t)
	p, err := plan.Load("../plan/testdata/format-1.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Scenario(p)).To(ContainSubstring(`
		f1 := run.Inject(fault.PowerCut(nodes...))
		run.TryConfirms(1000, 2*time.Second)
		run.Heal(f1)

		run.AwaitConfirms(1000)
		nodes = orders.LeaderFirst()
		f2 := run.Inject(fault.DelayClients(50*time.Millisecond, 25*time.Millisecond))
		run.TryConfirms(1000, 2*time.Second)
		f3 := run.Inject(fault.CutOff(nodes[0]))
		f4 := run.Inject(fault.Kill(nodes[1]))
		run.TryConfirms(1000, 2*time.Second)
		run.Undo(f2, f3, f4)
		f5 := run.Inject(fault.Pause(nodes[2]))
		run.TryConfirms(1000, 2*time.Second)
		run.Heal(f5)

		run.AwaitConfirms(1000)

		Expect(run.Finish()).To(Violate(check.NoLoss))
`))
}
