package recorder_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

func TestNoTwoQueuesShareAnID(t *testing.T) {
	words, ids := []string{"/", "a", "b", "a/b", "/a", "a/", "a%2Fb", "//a"}, map[string]bool{}
	for _, vhost := range words {
		for _, name := range words {
			ids[recorder.QueueID(vhost, name)] = true
		}
	}
	NewWithT(t).Expect(ids).To(HaveLen(len(words) * len(words)))
}
