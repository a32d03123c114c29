package recorder_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

// twoSubscribers has "kept" on the exchange "events", and "old" behind the exchange "inner".
func twoSubscribers() *topology.Builder {
	return topology.In("/").Exchange("events", topology.Fanout).Exchange("inner", topology.Fanout).
		Queue("kept", topology.Classic).Queue("old", topology.Classic).
		Bind("events", "kept", "").BindExchange("events", "inner", "").Bind("inner", "old", "")
}

func unbinding(method wire.Method, destination, source, key string) *wire.Encoder {
	request := wire.NewMethod(method).Short(0).ShortString(destination).ShortString(source).ShortString(key)
	if method == wire.ExchangeUnbind {
		request.Octet(0)
	}
	return request.Table(nil)
}

func TestOnlyAPublishThatRacesARemovalMayMissTheQueuesBehindIt(t *testing.T) {
	for answer, removal := range map[wire.Method]*wire.Encoder{
		wire.QueueUnbindOk:    unbinding(wire.QueueUnbind, "old", "inner", ""),
		wire.ExchangeUnbindOk: unbinding(wire.ExchangeUnbind, "inner", "events", ""),
		wire.ExchangeDeleteOk: wire.NewMethod(wire.ExchangeDelete).Short(0).ShortString("inner").Octet(0),
	} {
		s := newStage(t, twoSubscribers())
		api, admin, worker := s.connect("api").confirming(), s.connect("admin"), s.connect("worker").consume("kept", 2).consume("old", 2)
		publish := func() stored { return api.send("events", "", stored{}) }

		before := publish()
		api.hears(tagged(wire.BasicAck, 1, 0))
		confirmedDuring := publish()
		admin.says(removal)
		api.hears(tagged(wire.BasicAck, 2, 0))
		confirmedAfter, won, _ := publish(), publish(), publish()
		admin.hears(wire.NewMethod(answer))
		api.hears(tagged(wire.BasicAck, 5, 1))

		for _, m := range []stored{before, confirmedDuring, confirmedAfter, won} {
			worker.deliver("kept", m, 0)
		}
		worker.deliver("old", won, 0)
		result := s.judge()
		// The first was confirmed before the race, and the last never reached the queue that stayed bound.
		s.Expect(result.Checks[check.NoLoss].IDs).To(ConsistOf(HaveSuffix("0"), HaveSuffix("4")), "%v", answer)
		s.Expect(result.Checks[check.NoPhantom].Count).To(BeZero())
	}
}

func TestUnbindingWhatIsNotBoundExcusesNothing(t *testing.T) {
	s := newStage(t, twoSubscribers())
	api := s.connect("api").confirming()
	s.connect("admin").says(unbinding(wire.QueueUnbind, "old", "inner", "another key"))
	api.send("events", "", stored{})
	api.hears(tagged(wire.BasicAck, 1, 0))
	s.wrote("publish 0 kept,old", "confirm 0")
}

func TestARaceEndsWithTheChannelThatAsked(t *testing.T) {
	s := newStage(t, twoSubscribers())
	api := s.connect("api").confirming()
	s.connect("admin").says(unbinding(wire.QueueUnbind, "old", "inner", "")).Close(false)
	api.send("events", "", stored{})
	api.hears(tagged(wire.BasicAck, 1, 0))
	s.wrote("publish 0 kept,old", "confirm 0")
}
