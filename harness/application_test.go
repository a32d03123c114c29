package harness

import (
	"io"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

// played is one application's channel, whose frames and whose broker's a test makes up.
type played struct {
	*Applications
	tap.Observer
}

func playAfter(t *testing.T, faultKind string, arguments topology.Arguments) played {
	run := &Run{suite: newSuite(Options{}), history: history.NewWriter(io.Discard, time.Now()), faults: []*Injected{{fault: fault.Fault{Kind: faultKind}}}}
	wired, err := recorder.New(run.history, recorder.Config{Definitions: topology.In("/").Queue("q", topology.Classic, arguments).Definitions()})
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	p := played{&Applications{run: run, recorder: wired, host: app.Host{Secrets: &app.Secrets{}}}, wired.Observe("api")}
	opening, _ := wire.NewMethod(wire.ConnectionOpen).ShortString("/").Frame(wire.MethodFrame, 0)
	p.FromClient(nil, opening)
	return p.says(wire.NewMethod(wire.ChannelOpen))
}

func onChannel(kind wire.FrameType, payload *wire.Encoder) wire.Frame {
	frame, _ := payload.Frame(kind, 1)
	return frame
}

func (p played) says(method *wire.Encoder) played {
	p.FromClient(nil, onChannel(wire.MethodFrame, method))
	return p
}

func (p played) hears(method *wire.Encoder) played {
	p.FromBroker(nil, onChannel(wire.MethodFrame, method))
	return p
}

func (p played) publishes() played {
	p.says(wire.NewMethod(wire.BasicPublish).Short(0).ShortString("").ShortString("q").Octet(0))
	p.FromClient(nil, onChannel(wire.HeaderFrame, new(wire.Encoder).ContentHeader(wire.ContentHeader{DeliveryMode: new(uint8(2))})))
	return p
}

// publishesAndGets has the broker answer with basic.ack or basic.nack.
func (p played) publishesAndGets(answer wire.Method) played {
	return p.says(wire.NewMethod(wire.ConfirmSelect)).publishes().hears(wire.NewMethod(answer).LongLong(1).Octet(0))
}

func (p played) concluded(t *testing.T, caughtUp bool) ApplicationOutcome {
	p.outcome.Queues = p.judgedQueues()
	gomega.NewWithT(t).Expect(p.conclude(caughtUp, nil)).To(gomega.Succeed())
	return p.outcome
}

func saying(text string) gomega.OmegaMatcher {
	return gomega.ContainElement(gomega.ContainSubstring(text))
}

func TestATTLThatMayHideALossIsNoProof(t *testing.T) {
	g, brief := gomega.NewWithT(t), topology.Arguments{"x-message-ttl": 0}
	g.Expect(playAfter(t, "app-cut", brief).publishes().concluded(t, true).Doubts).To(saying("a loss through no confirms"))
	g.Expect(playAfter(t, "wipe", brief).publishesAndGets(wire.BasicAck).concluded(t, true).Doubts).To(saying("a loss through the wiped disk"))

	expired := playAfter(t, "restart", brief).publishesAndGets(wire.BasicAck).concluded(t, true)
	g.Expect(expired.Doubts).To(gomega.BeEmpty())
	g.Expect(expired.Notes).To(saying("1 messages never came out of q"))
}

func TestASlowConsumerDoesNotExcuseAPublisherThatGaveUp(t *testing.T) {
	outcome := playAfter(t, "app-cut", nil).publishesAndGets(wire.BasicNack).concluded(t, false)
	gomega.NewWithT(t).Expect(outcome.Doubts).To(saying("api gave up on 1"))
}

func TestTheRecordersDoubtsAreInTheOutcome(t *testing.T) {
	purged := playAfter(t, "kill", nil).publishesAndGets(wire.BasicAck).says(wire.NewMethod(wire.QueuePurge).Short(0).ShortString("q").Octet(1))
	gomega.NewWithT(t).Expect(purged.concluded(t, true).Doubts).To(saying(`purged queue "q"`))
}

func TestWhatOnlyTheOldVersionGrantedBreaksAnUpgrade(t *testing.T) {
	for _, c := range []struct {
		fault, answer string
		breaches      int
	}{{"rolling-upgrade", "PRECONDITION_FAILED - invalid arg", 1}, {"rolling-upgrade", "NOT_FOUND - home node is down", 0}, {"kill", "INTERNAL_ERROR", 0}} {
		declare := wire.NewMethod(wire.QueueDeclare).Short(0).ShortString("side").Octet(2).Table(nil)
		p := playAfter(t, c.fault, nil).says(declare).hears(wire.NewMethod(wire.QueueDeclareOk).ShortString("side"))
		p.says(declare).hears(wire.NewMethod(wire.ChannelClose).Short(406).ShortString(c.answer).Long(uint32(wire.QueueDeclare)))
		gomega.NewWithT(t).Expect(p.concluded(t, true)).To(gomega.And(gomega.HaveField("Refusals", gomega.HaveLen(1)), gomega.HaveField("Breaches", gomega.HaveLen(c.breaches))), c.answer)
	}
}
