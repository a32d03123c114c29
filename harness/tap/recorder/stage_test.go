package recorder_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/wire"
)

// stage is a recorder whose applications and broker a test plays by hand.
type stage struct {
	*WithT
	*recorder.Recorder
	writer *history.Writer
	file   *bytes.Buffer
	read   int
}

func newStage(t testing.TB, b *topology.Builder) *stage {
	s := &stage{WithT: NewWithT(t), file: &bytes.Buffer{}}
	s.writer = history.NewWriter(s.file, time.Now())
	s.writer.Record(history.Event{Type: history.Run, Format: history.Format, Scenario: t.Name()})
	s.read = s.file.Len()
	var err error
	s.Recorder, err = recorder.New(s.writer, recorder.Config{Definitions: b.Definitions(), Broker: topology.Broker{Major: 4}, KeepBodies: true})
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(s.Close)
	return s
}

func oneQueue() *topology.Builder { return topology.In("/").Queue("q", topology.Classic) }

// wrote checks the lines since the last call, each as its type, message number and queues.
func (s *stage) wrote(want ...string) {
	s.THelper()
	got := []string{}
	text := `{"type":"run","format":1,"scenario":"s"}` + "\n" + s.file.String()[s.read:]
	s.read = s.file.Len()
	s.Expect(history.Each(strings.NewReader(text), func(e *history.Event) error {
		line := fmt.Sprint(e.Type, " ", e.ID[min(6, len(e.ID)):], " ", e.Queue, strings.Join(e.Queues, ","))
		if e.Assumed {
			line += " assumed"
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
		return nil
	})).To(Succeed())
	s.Expect(got[1:]).To(HaveExactElements(want))
}

func (s *stage) judge() *check.Result {
	s.THelper()
	s.Finish()
	for _, q := range s.Queues() {
		if !q.Temporary {
			s.writer.Record(history.Event{Type: history.Drained, Queue: q.ID})
		}
	}
	s.writer.Record(history.Event{Type: history.End})
	result, err := check.Judge(bytes.NewReader(s.file.Bytes()))
	s.Expect(err).NotTo(HaveOccurred())
	return result
}

func (s *stage) habits() []string {
	lines := []string{}
	for _, f := range s.Habits() {
		lines = append(lines, fmt.Sprintf("%s: %s %d/%d", f.App, f.Habit, f.Count, f.Cost))
	}
	return lines
}

// link is one connection with channel 1 open.
type link struct {
	tap.Observer
	tags uint64
}

func frame(kind wire.FrameType, channel uint16, payload *wire.Encoder) wire.Frame {
	encoded, _ := payload.Frame(kind, channel)
	return encoded
}

func (s *stage) connect(app string) *link {
	l := &link{Observer: s.Observe(app)}
	l.FromClient(nil, frame(wire.MethodFrame, 0, wire.NewMethod(wire.ConnectionTuneOk).Short(0).Long(4096)))
	l.FromClient(nil, frame(wire.MethodFrame, 0, wire.NewMethod(wire.ConnectionOpen).ShortString("/")))
	l.FromBroker(nil, frame(wire.MethodFrame, 0, wire.NewMethod(wire.ConnectionOpenOk)))
	return l.says(wire.NewMethod(wire.ChannelOpen))
}

func (l *link) says(method *wire.Encoder) *link {
	l.FromClient(nil, frame(wire.MethodFrame, 1, method))
	l.Flush()
	return l
}

func (l *link) hears(method *wire.Encoder) *link {
	l.FromBroker(nil, frame(wire.MethodFrame, 1, method))
	l.Flush()
	return l
}

func (l *link) confirming() *link { return l.says(wire.NewMethod(wire.ConfirmSelect)) }

func tagged(method wire.Method, tag uint64, flags uint8) *wire.Encoder {
	return wire.NewMethod(method).LongLong(tag).Octet(flags)
}

// stored is a message as the broker got it.
type stored struct {
	header wire.ContentHeader
	body   string
}

func decodeHeader(f wire.Frame) wire.ContentHeader {
	d := wire.NewDecoder(f.Payload())
	return d.ContentHeader()
}

// content passes a header and a body in frames of three bytes, and gives what comes out.
func (l *link) content(pass func([]byte, wire.Frame) []byte, m stored) stored {
	m.header.BodySize = uint64(len(m.body))
	m.header = decodeHeader(pass(nil, frame(wire.HeaderFrame, 1, new(wire.Encoder).ContentHeader(m.header))))
	for part := range slices.Chunk([]byte(m.body), 3) {
		pass(nil, wire.AppendFrame(nil, wire.BodyFrame, 1, part))
	}
	l.Flush()
	return m
}

func (l *link) send(exchange, key string, m stored) stored {
	return l.says(wire.NewMethod(wire.BasicPublish).Short(0).ShortString(exchange).ShortString(key).Octet(0)).content(l.FromClient, m)
}

func (l *link) publish(queue, body string) stored {
	return l.send("", queue, stored{wire.ContentHeader{DeliveryMode: new(uint8(2))}, body})
}

func (l *link) consume(queue string, flags uint8) *link {
	return l.says(wire.NewMethod(wire.BasicConsume).Short(0).ShortString(queue).ShortString("").Octet(flags)).
		hears(wire.NewMethod(wire.BasicConsumeOk).ShortString(queue))
}

func (l *link) deliver(queue string, m stored, redelivered uint8) stored {
	l.tags++
	return l.hears(wire.NewMethod(wire.BasicDeliver).ShortString(queue).LongLong(l.tags).Octet(redelivered)).content(l.FromBroker, m)
}
