package soak

import (
	"cmp"
	"fmt"
	"go/format"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/plan"
)

const scenarioTemplate = `package scenarios

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
)

// Once the cause is mended, write Uphold for Violate and drop the label "control".
var _ = Describe(%q, Label(%s), func() {
	It(%q, func(ctx SpecContext) {
		%s

		Expect(run.Finish()).To(Violate(%s))
	})
})
`

// Scenario is a Go file for the folder scenarios. It takes the very steps that running the plan takes,
// and passes if the plan's check is violated.
func Scenario(p plan.Plan) ([]byte, error) {
	var lines []string
	for _, step := range scriptOf(p) {
		lines = append(lines, step.source)
	}
	labels := fmt.Sprintf(`"control", "shrunk", %q`, p.Queue)
	if p.OwnDisks {
		labels += `, "privileged"`
	}
	name := cmp.Or(map[check.Name]string{
		check.NoLoss: "check.NoLoss", check.NoPhantom: "check.NoPhantom", check.NoCorruption: "check.NoCorruption", check.NoDuplicates: "check.NoDuplicates",
		check.Order: "check.Order", check.Resync: "check.Resync", check.Liveness: "check.Liveness",
	}[p.Violates], fmt.Sprintf("check.Name(%q)", p.Violates))
	title := fmt.Sprintf("violates %s: %s", p.Violates, p)
	return format.Source(fmt.Appendf(nil, scenarioTemplate, cmp.Or(p.Name, "a plan"), labels, title, strings.Join(lines, "\n"), name))
}
