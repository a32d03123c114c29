package recorder_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

func TestACarelessPublisherIsJudgedByWhatItBelieves(t *testing.T) {
	s := newStage(t, oneQueue())
	api := s.connect("api")
	first := api.send("", "q", stored{body: "arrives"})
	api.send("", "q", stored{body: "lost"})
	api.publish("typo", "dropped")
	s.wrote("publish 0 q", "confirm 0 assumed", "publish 1 q", "confirm 1 assumed", "publish 2", "confirm 2 assumed")
	s.connect("worker").consume("q", 2).deliver("q", first, 0)
	api.Close(false)
	s.Expect(s.habits()).To(ConsistOf("api: no confirms 2/1", "api: transient messages 2/1", "api: no reconnect 1/0",
		"api: unroutable messages that are not returned 1/1", "worker: auto-ack 1/0"))
	s.Expect(s.judge().Checks[check.NoLoss].Count).To(Equal(1))
}

func TestOnlyAPublishThatIsNotSentAgainCounts(t *testing.T) {
	s := newStage(t, oneQueue())
	cut := s.connect("api").confirming()
	cut.publish("q", "again")
	cut.publish("q", "forgotten")
	next := s.connect("api").confirming()
	next.publish("q", "again")
	next.hears(tagged(wire.BasicAck, 1, 0))
	cut.Close(false) // as after a black hole, the tap learns of it last
	next.Close(true)
	s.Expect(s.habits()).To(ConsistOf("api: an unconfirmed publish never tried again 1/1"))
}

func TestConsumersThatDoNotComeBackOrLetGo(t *testing.T) {
	s := newStage(t, oneQueue())
	cancel := wire.NewMethod(wire.BasicCancel).ShortString("q")
	s.connect("cancelled").consume("q", 0).hears(cancel)
	s.connect("renews").consume("q", 0).hears(cancel).consume("q", 0)
	s.connect("finished").consume("q", 0).says(cancel)
	s.connect("only reconnects").consume("q", 0).Close(false)
	s.connect("only reconnects")

	picky := s.connect("picky").confirming().consume("q", 0)
	m := picky.publish("q", "poison")
	for range 12 {
		picky.deliver("q", m, 1)
		picky.says(tagged(wire.BasicReject, picky.tags, 1))
	}
	picky.deliver("q", m, 1)
	picky.says(tagged(wire.BasicNack, picky.tags, 0))
	s.Expect(s.habits()).To(ConsistOf(
		"cancelled: a consumer that never resubscribes 1/0", "only reconnects: a consumer that never resubscribes 1/0",
		"picky: a requeue loop 1/12", "picky: a reject with no dead-letter target 1/1"))
}

func TestAnEarlyAckIsToldFromItsLookalikes(t *testing.T) {
	// d is a delivery, p a publish, c its confirm, a an ack, and x a lost connection.
	for script, want := range map[string]string{
		"dpac dpac": "2/0", "dapc dapc": "2/0", "dpac dpax": "2/1",
		"dpca dpca":        "", // careful
		"ddd ppp ca ca ca": "", // careful, several at a time
		"dpca da dd p a c": "", // drops some on purpose
		"pc da pc da pc":   "", // a caller
		"da da":            "", // the end of the line
	} {
		s := newStage(t, oneQueue().Queue("next", topology.Classic))
		source, relay := s.connect("source").confirming(), s.connect("relay").confirming().consume("q", 0)
		var confirms, acks uint64
		for _, step := range script {
			switch step {
			case 'd':
				relay.deliver("q", source.publish("q", "in"), 0)
			case 'p':
				relay.publish("next", "out")
			case 'c':
				confirms++
				relay.hears(tagged(wire.BasicAck, confirms, 0))
			case 'a':
				acks++
				relay.says(tagged(wire.BasicAck, acks, 0))
			case 'x':
				relay.Close(false)
			}
		}
		if want == "" {
			s.Expect(s.habits()).To(BeEmpty(), script)
		} else {
			s.Expect(s.habits()).To(ContainElement("relay: an ack before the onward publish is confirmed "+want), script)
		}
	}
}

func TestWhatAKillCutOffIsNoHabit(t *testing.T) {
	s := newStage(t, oneQueue())
	app := s.connect("app").confirming()
	app.publish("q", "in flight")
	s.Killing("app")
	app.Close(true)
	s.Expect(s.habits()).To(BeEmpty())

	app = s.connect("app").confirming()
	app.publish("q", "given up")
	app.Close(true)
	s.Expect(s.habits()).To(ConsistOf("app: an unconfirmed publish never tried again 1/1"))
}

func TestARefusalStandsUntilTheBrokerAgrees(t *testing.T) {
	s := newStage(t, oneQueue())
	declare := func(flags uint8) *link {
		return s.connect("app").says(wire.NewMethod(wire.QueueDeclare).Short(0).ShortString("new").Octet(flags).Table(nil))
	}
	refusal := wire.NewMethod(wire.ChannelClose).Short(406).ShortString("no").Long(uint32(wire.QueueDeclare))
	declare(1).hears(refusal)
	s.Expect(s.Refusals()).To(BeEmpty(), "a passive declaration only asks")
	declare(2).hears(refusal)
	s.Expect(s.Refusals()).To(ConsistOf(recorder.Refusal{App: "app", Subject: `declaring the queue "new"`, Answer: "no"}))
	declare(2).hears(wire.NewMethod(wire.QueueDeclareOk).ShortString("new"))
	s.Expect(s.Refusals()).To(BeEmpty())
	declare(2).hears(refusal)
	s.Expect(s.Refusals()).To(ConsistOf(HaveField("OnceAccepted", true)))
}

func TestABrokerThatKeepsHangingUpOnTheTuningRefuses(t *testing.T) {
	s := newStage(t, oneQueue())
	s.connect("app").Close(false)
	for range 2 {
		s.Expect(s.Refusals()).To(BeEmpty())
		try := s.Observe("app")
		try.FromClient(nil, frame(wire.MethodFrame, 0, wire.NewMethod(wire.ConnectionTuneOk).Short(0).Long(4096)))
		try.Close(false)
	}
	s.Expect(s.Refusals()).To(ConsistOf(And(HaveField("Answer", ContainSubstring("frame_max of 4096")), HaveField("OnceAccepted", true))))
}
