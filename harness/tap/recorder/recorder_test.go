package recorder_test

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

func TestEqualBodiesAreToldApart(t *testing.T) {
	s := newStage(t, oneQueue())
	api, worker := s.connect("api").confirming(), s.connect("worker").consume("q", 0)
	first, _, third := api.publish("q", "same body"), api.publish("q", "same body"), api.publish("q", "")
	s.wrote("consume q", "publish 0 q", "publish 1 q", "publish 2 q")
	api.hears(tagged(wire.BasicNack, 3, 0)).hears(tagged(wire.BasicAck, 3, 1))
	s.wrote("nack 2", "confirm 0", "confirm 1")
	worker.deliver("q", first, 0)
	worker.deliver("q", third, 0)
	worker.says(tagged(wire.BasicAck, 0, 1))
	s.wrote("deliver 0 q", "deliver 2 q", "ack 0 q", "ack 2 q")
	s.Expect(s.judge().Checks[check.NoLoss].IDs).To(ConsistOf(HaveSuffix("1")))
}

func TestAChangedBodyAndAStrayCopyAreCaught(t *testing.T) {
	s := newStage(t, oneQueue().Queue("other", topology.Classic))
	app := s.connect("app").consume("q", 2).consume("other", 2)
	m := app.publish("q", "body")
	app.deliver("other", m, 0)
	m.body = "bodY"
	app.deliver("q", m, 0)
	result := s.judge()
	s.Expect(result.Checks["phantom"].Count).To(Equal(1))
	s.Expect(result.Checks["corruption"].Count).To(Equal(1))
}

func TestTheApplicationSeesItsOwnProperties(t *testing.T) {
	s := newStage(t, oneQueue())
	app, added := s.connect("app").consume("q", 0), wire.Field{Name: "x-delivery-count", Value: int64(1)}
	for _, header := range []wire.ContentHeader{
		{}, {Headers: wire.Table{}},
		{ContentType: new("t"), ContentEncoding: new(""), Headers: wire.Table{{Name: "a", Value: "x-stoat-id"}, {Name: "b", Value: int8(-1)}}, AppID: new("me")},
	} {
		m := app.send("", "q", stored{header: header})
		s.Expect(m.header.Headers).To(HaveLen(len(header.Headers) + 1))
		s.Expect(app.deliver("q", m, 0).header).To(Equal(header))
		s.Expect(app.hears(wire.NewMethod(wire.BasicReturn)).content(app.FromBroker, m).header).To(Equal(header))
		m.header.Headers, header.Headers = append(m.header.Headers, added), append(header.Headers, added)
		s.Expect(app.deliver("q", m, 1).header).To(Equal(header))
	}
}

func TestAMessageWithNoRoomForAnIDPassesUntouchedWithADoubt(t *testing.T) {
	s := newStage(t, oneQueue())
	app := s.connect("app").confirming()
	full := stored{header: wire.ContentHeader{Headers: wire.Table{{Name: "a", Value: strings.Repeat("x", 4060)}}}}
	s.Expect(app.send("", "q", full)).To(Equal(full))
	app.publish("q", "next")
	app.hears(tagged(wire.BasicAck, 1, 0))
	s.wrote("doubt", "publish 0 q")
	app.hears(tagged(wire.BasicAck, 2, 0))
	s.wrote("confirm 0")
}

func TestALateCloseOkDoesNotEndTheNextChannel(t *testing.T) {
	s := newStage(t, oneQueue())
	app := s.connect("app").says(wire.NewMethod(wire.ChannelClose)).hears(wire.NewMethod(wire.ChannelClose))
	app.says(wire.NewMethod(wire.ChannelCloseOk)).says(wire.NewMethod(wire.ChannelOpen)).hears(wire.NewMethod(wire.ChannelCloseOk))
	app.publish("q", "body")
	s.wrote("publish 0 q", "confirm 0 assumed")
}

func TestTransactionsCountAtTheCommit(t *testing.T) {
	s := newStage(t, oneQueue())
	app := s.connect("app").says(wire.NewMethod(wire.TxSelect))
	app.publish("q", "rolled back")
	m := app.says(wire.NewMethod(wire.TxRollback)).publish("q", "kept")
	app.says(wire.NewMethod(wire.TxCommit))
	s.wrote("publish 0 q", "publish 1 q")
	app.hears(wire.NewMethod(wire.TxCommitOk))
	s.wrote("confirm 1 assumed")

	get := wire.NewMethod(wire.BasicGet).Short(0).ShortString("q").Octet(0)
	app.says(get).hears(wire.NewMethod(wire.BasicGetEmpty)).says(get).hears(tagged(wire.BasicGetOk, 1, 0)).content(app.FromBroker, m)
	app.says(tagged(wire.BasicReject, 1, 0)).says(wire.NewMethod(wire.TxRollback)).says(tagged(wire.BasicAck, 1, 0))
	s.wrote("consume q", "deliver 1 q")
	app.says(wire.NewMethod(wire.TxCommit))
	s.wrote("ack 1 q")
	s.Expect(s.habits()).To(BeEmpty())
	s.Expect(s.judge().Checks[check.NoLoss].Verdict).To(Equal(check.Held))
}

func TestOnlyDeclarationsThatSucceedChangeTheRouting(t *testing.T) {
	s := newStage(t, topology.In("/"))
	app := s.connect("app").confirming()
	declare := func(name string, flags uint8) *wire.Encoder {
		return wire.NewMethod(wire.QueueDeclare).Short(0).ShortString(name).Octet(flags).Table(nil)
	}
	binding := func(method wire.Method, queue string) *wire.Encoder {
		return wire.NewMethod(method).Short(0).ShortString(queue).ShortString("e").ShortString("a.*")
	}
	app.says(wire.NewMethod(wire.ExchangeDeclare).Short(0).ShortString("e").ShortString("topic").Octet(16).Table(nil))
	app.says(declare("q", 2)).hears(wire.NewMethod(wire.QueueDeclareOk).ShortString("q"))
	early := app.says(binding(wire.QueueBind, "").Octet(0).Table(nil)).send("e", "a.b", stored{})
	app.hears(wire.NewMethod(wire.QueueBindOk))
	app.says(declare("", 4)).hears(wire.NewMethod(wire.QueueDeclareOk).ShortString("amq.gen-1")).says(binding(wire.QueueBind, "").Octet(1).Table(nil))
	s.connect("refused").says(declare("bad", 2)).hears(wire.NewMethod(wire.ChannelClose)).says(wire.NewMethod(wire.ChannelCloseOk))
	app.send("e", "a.b", stored{})
	app.publish("bad", "")
	app.says(binding(wire.QueueUnbind, "q").Table(nil)).hears(wire.NewMethod(wire.QueueUnbindOk)).send("e", "a.b", stored{})
	app.consume("q", 0).deliver("q", early, 0) // it raced the binding, and is no phantom
	app.says(wire.NewMethod(wire.QueuePurge).Short(0).ShortString("q").Octet(1))
	s.wrote("publish 0", "publish 1 q", "publish 2", "publish 3", "consume q", "doubt")
	s.Expect(s.Queues()).To(ConsistOf(HaveField("Temporary", true), HaveField("ID", "q")))
}

func TestASharedRetryQueueHolds(t *testing.T) {
	toWait := topology.Arguments{"x-dead-letter-exchange": "amq.fanout"}
	s := newStage(t, topology.In("/").Queue("a", topology.Classic, toWait).Queue("b", topology.Classic, toWait).
		Queue("wait", topology.Classic, topology.Arguments{"x-dead-letter-exchange": "", "x-message-ttl": 0}).Bind("amq.fanout", "wait", ""))
	app := s.connect("app").confirming().consume("a", 0).consume("b", 0)
	for _, queue := range []string{"a", "b"} {
		m := app.publish(queue, "body")
		app.deliver(queue, m, 0)
		app.says(tagged(wire.BasicReject, app.tags, 0))
		m.header.Headers = append(m.header.Headers, wire.Field{Name: "x-death", Value: []any{}})
		app.deliver(queue, m, 0)
		app.says(tagged(wire.BasicAck, app.tags, 0)).hears(tagged(wire.BasicAck, 0, 1))
	}
	s.Expect(s.habits()).To(BeEmpty())
	result := s.judge()
	s.Expect(result.Checks).NotTo(ContainElement(HaveField("Verdict", check.Violated)))
	s.Expect(result.Checks[check.NoLoss].Verdict).To(Equal(check.Held))
}

func TestADeadLetterThatNeverArrivesIsLost(t *testing.T) {
	s := newStage(t, oneQueue().Queue("work", topology.Classic, topology.Arguments{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}))
	app := s.connect("app").consume("work", 0)
	app.deliver("work", app.publish("work", "body"), 0)
	app.says(tagged(wire.BasicNack, 1, 0))
	s.Expect(s.judge().Checks[check.NoLoss].Verdict).To(Equal(check.Violated))
}

func TestTokensAreFoundWholeAndOnlyInDeliveries(t *testing.T) {
	s := newStage(t, oneQueue())
	app := s.connect("app").consume("q", 0)
	app.deliver("q", app.publish("q", `{"job":"job-10","n":"job-27","t":"alphabet"}`), 0)
	app.deliver("q", stored{body: "foreign"}, 0)
	app.hears(wire.NewMethod(wire.BasicReturn)).content(app.FromBroker, app.publish("none", "job-3"))
	s.Expect(s.Trace([]string{"job-1", "job-10", "job-2", "job-3", "alpha", "alphabet", "foreign"})).To(Equal(map[string]recorder.Fate{
		"job-1": {}, "job-2": {}, "alpha": {}, "job-3": {Published: true}, "foreign": {Delivered: 1},
		"job-10": {Published: true, Believed: true, Delivered: 1}, "alphabet": {Published: true, Believed: true, Delivered: 1},
	}))
	s.Expect(s.Activity()).To(ConsistOf(And(HaveField("Delivered", 2), HaveField("Foreign", 1))))
}

// FuzzFrames plays any frames in both directions. Channel 1 is the client's, and any other the broker's channel 1.
func FuzzFrames(f *testing.F) {
	header := new(wire.Encoder).ContentHeader(wire.ContentHeader{BodySize: 1, Headers: wire.Table{{Name: "CC", Value: []any{"q"}}}})
	f.Add(bytes.Join([][]byte{
		frame(wire.MethodFrame, 1, wire.NewMethod(wire.ConfirmSelect)),
		frame(wire.MethodFrame, 1, wire.NewMethod(wire.BasicPublish).Short(0).ShortString("").ShortString("q")),
		frame(wire.HeaderFrame, 1, header), wire.AppendFrame(nil, wire.BodyFrame, 1, []byte("x")),
		frame(wire.MethodFrame, 2, tagged(wire.BasicAck, 1, 1)),
		frame(wire.MethodFrame, 2, wire.NewMethod(wire.BasicDeliver).ShortString("q").LongLong(1).Octet(0)),
		frame(wire.HeaderFrame, 2, header), wire.AppendFrame(nil, wire.BodyFrame, 2, []byte("x")),
		frame(wire.MethodFrame, 1, tagged(wire.BasicNack, 1, 3)),
		frame(wire.MethodFrame, 1, wire.NewMethod(wire.QueueBind).Short(0).ShortString("q").ShortString("amq.topic").ShortString("#").Octet(1).Table(nil)),
	}, nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := newStage(t, oneQueue())
		app, frames := s.connect("app").consume("q", 0), wire.NewReader(bytes.NewReader(stream))
		for in, err := frames.Next(); err == nil; in, err = frames.Next() {
			pass := app.FromBroker
			if in.Channel() == 1 {
				pass = app.FromClient
			}
			in = wire.AppendFrame(nil, in.Type(), 1, in.Payload())
			out := pass(nil, in)
			if in.Type() == wire.HeaderFrame && !bytes.Contains(in, []byte("x-stoat-id")) {
				out = app.FromBroker(nil, out)
			}
			if !bytes.Equal(out, in) && !bytes.Contains(in, []byte("x-stoat-id")) && isWellFormed(in) {
				t.Fatalf("%q came out as %q", in, out)
			}
		}
		app.Close(false)
		s.Habits()
		s.judge()
	})
}

func isWellFormed(f wire.Frame) bool {
	d := wire.NewDecoder(f.Payload())
	d.ContentHeader()
	return f.Type() != wire.HeaderFrame || d.Err() == nil
}

func TestATokenThatALaterStageGaveUpOnIsToldFromOneThatWasSentAgain(t *testing.T) {
	s := newStage(t, oneQueue().Queue("next", topology.Classic))
	api, worker := s.connect("api"), s.connect("worker").confirming().consume("q", 0)
	for _, token := range []string{"dropped", "retried"} {
		worker.deliver("q", api.publish("q", token), 0)
		worker.publish("next", token)
	}
	worker.Close(false)
	worker = s.connect("worker").confirming().consume("next", 0)
	worker.deliver("next", worker.publish("next", "retried, with another body"), 0)
	s.Expect(s.Trace([]string{"dropped", "retried"})).To(Equal(map[string]recorder.Fate{
		"dropped": {Published: true, Believed: true, Delivered: 1, GivenUp: true}, "retried": {Published: true, Believed: true, Delivered: 1},
	}))
}
