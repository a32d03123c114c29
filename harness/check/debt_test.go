package check_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
)

func TestALossCountsForTheQueueThatThePublisherNamed(t *testing.T) {
	result, err := check.Judge(strings.NewReader(`{"type":"run","format":1,"scenario":"s"}
{"type":"queue","queue":"wait","expires":true,"dead_letter":["due"]}
{"type":"publish","client":"p","chan":"1","id":"a","queues":["wait","audit"]}
{"type":"confirm","client":"p","chan":"1","id":"a"}
{"type":"publish","client":"p","chan":"1","id":"unconfirmed","queues":["due"]}
{"type":"deliver","client":"c","chan":"1","id":"a","queue":"audit","redelivered":false}
{"type":"ack","client":"c","chan":"1","id":"a","queue":"audit"}
{"type":"drained","queue":"wait"}
{"type":"drained","queue":"due"}
{"type":"drained","queue":"audit"}
{"type":"end"}
`))
	NewWithT(t).Expect(result, err).To(HaveField("Queues", map[string]check.Debt{"wait": {Owed: 1, Lost: 1}, "audit": {Owed: 1}, "due": {}}))
}
