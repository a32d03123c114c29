package history_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/history"
)

func TestAFailedCompressionLeavesOnlyTheOriginal(t *testing.T) {
	g, unreadable := NewWithT(t), t.TempDir()
	g.Expect(history.Compress(unreadable)).NotTo(Succeed())
	g.Expect(unreadable).To(BeAnExistingFile())
	g.Expect(unreadable + history.CompressedSuffix).NotTo(BeAnExistingFile())
}
