package harness

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
)

func TestAControlPassesOnlyForItsOwnReason(t *testing.T) {
	const stoodStill = `{"type":"run","format":1,"scenario":"s"}
{"type":"publish","client":"p","chan":"c","id":"m1","queues":["orders"]}
{"type":"confirm","client":"p","chan":"c","id":"m1"}
{"type":"progress","kind":"boot","target":"rabbit","met":false,"evidence":"rabbit died"}
`
	shortfall := func(matcher OmegaMatcher, more string) string {
		result, err := check.Judge(strings.NewReader(stoodStill + more + `{"type":"end"}` + "\n"))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return matcher.(*verdictMatcher).shortfall(result)
	}
	g := NewWithT(t)
	g.Expect(shortfall(Violate(check.Liveness), "")).To(BeEmpty())
	g.Expect(shortfall(Violate(check.Liveness, "boot rabbit", "died"), "")).To(BeEmpty())
	g.Expect(shortfall(Violate(check.Liveness, "leader orders"), "")).To(ContainSubstring("another reason"))
	g.Expect(shortfall(Violate(check.NoLoss), "")).To(ContainSubstring("not caught"))
	g.Expect(shortfall(Violate(check.Liveness), `{"type":"drained","queue":"orders"}`+"\n")).To(ContainSubstring("also lost"))
}
