package suggest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/suggest"
)

func TestANearWordIsSuggestedAndAFarOneGetsTheList(t *testing.T) {
	g, known := NewWithT(t), []string{"gate", "quorum", "mirrored"}
	g.Expect(suggest.Unknown("label", "Qourum", known)).To(MatchError(ContainSubstring(`did you mean "quorum"`)))
	g.Expect(suggest.Unknown("label", "kafka", known)).To(MatchError(HaveSuffix("gate, quorum, mirrored")))
	g.Expect(suggest.Unknown("label", strings.Repeat("x", 1<<20), known)).To(MatchError(HaveSuffix("gate, quorum, mirrored")))
}

func TestAPhraseFindsTheTextThatNearlyHasIt(t *testing.T) {
	g, names := NewWithT(t), []string{"a queue survives when a follower dies", "a queue survives when its leader dies"}
	g.Expect(suggest.Containing("its leeder dies", names)).To(Equal(names[1]))
	g.Expect(suggest.Containing("when follower dies", names)).To(Equal(names[0]))
	g.Expect(suggest.Containing("a full disk", names)).To(BeEmpty())
}
