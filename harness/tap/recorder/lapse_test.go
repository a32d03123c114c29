package recorder_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

func TestOnlyATTLThatHasRunOutExcusesAMessage(t *testing.T) {
	for ttl, excused := range map[string]bool{"0": true, "300000": false, "315360000000": false} {
		s := newStage(t, oneQueue())
		app := s.connect("app").consume("q", 0)
		app.deliver("q", app.send("", "q", stored{wire.ContentHeader{Expiration: &ttl}, "arrives"}), 0)
		app.says(tagged(wire.BasicAck, 1, 0))
		app.send("", "q", stored{wire.ContentHeader{Expiration: &ttl}, "missing"})

		s.Expect(s.Trace([]string{"missing"})).To(HaveKeyWithValue("missing", HaveField("MayLapse", excused)), ttl)
		s.Expect(s.Lapsed()["q"]).To(Equal(map[bool]int{true: 1}[excused]), ttl)
		s.Expect(s.judge().Checks[check.NoLoss].Verdict).To(Equal(map[bool]check.Verdict{true: check.Held, false: check.Violated}[excused]), ttl)
	}
}

func TestOnlyAQueueThatWasFullExcusesAToken(t *testing.T) {
	for limit, excused := range map[int]bool{1: true, 1000: false} {
		s := newStage(t, topology.In("/").Queue("q", topology.Classic, topology.Arguments{"x-max-length": limit}))
		app := s.connect("app")
		app.publish("q", "first")
		app.publish("q", "second")
		s.Expect(s.Trace([]string{"first"})).To(HaveKeyWithValue("first", HaveField("MayLapse", excused)), "limit %d", limit)
	}
}
