//go:build broker

package recorder_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

func listen(t testing.TB, rec *recorder.Recorder, broker url.URL) (*tap.Tap, url.URL) {
	endpoint, err := rec.Listen("127.0.0.1:0", []tap.Node{{Name: "rabbit", Addr: broker.Host}}, io.Discard, recorder.Named("app"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(endpoint.Close)
	broker.Host = endpoint.Addr().String()
	return endpoint, broker
}

func open(t testing.TB, address url.URL) *amqp.Channel {
	conn, err := amqp.Dial(address.String())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	channel, err := conn.Channel()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return channel
}

func declare(t testing.TB, channel *amqp.Channel, kind string, arguments amqp.Table) string {
	name := rand.Text()
	arguments["x-queue-type"] = kind
	NewWithT(t).Expect(channel.QueueDeclare(name, true, false, false, false, arguments)).Error().NotTo(HaveOccurred())
	return name
}

// converse gives all that an application sees of some messages through each type of queue, a return and a get.
func converse(t *testing.T, address url.URL) (seen []any) {
	g, channel := NewWithT(t), open(t, address)
	returns := channel.NotifyReturn(make(chan amqp.Return, 1))
	g.Expect(channel.Confirm(false)).To(Succeed())
	g.Expect(channel.Qos(10, 0, false)).To(Succeed())
	publish := func(queue string, m amqp.Publishing) {
		confirm, err := channel.PublishWithDeferredConfirm("", queue, true, false, m)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(confirm.Wait()).To(BeTrue())
	}
	messages := []amqp.Publishing{
		{DeliveryMode: 2}, {DeliveryMode: 2, Body: bytes.Repeat([]byte("big"), 200_000)},
		{DeliveryMode: 2, ContentType: "text/plain", Headers: amqp.Table{"z": int8(-1), "a": "b"}, MessageId: "mine", Body: []byte("token-1")},
	}
	for _, kind := range []string{"classic", "quorum", "stream"} {
		queue := declare(t, channel, kind, amqp.Table{})
		deliveries, err := channel.Consume(queue, kind, false, false, false, false, map[string]amqp.Table{"stream": {"x-stream-offset": "first"}}[kind])
		g.Expect(err).NotTo(HaveOccurred())
		for _, m := range messages {
			publish(queue, m)
			d := <-deliveries
			g.Expect(d.Ack(false)).To(Succeed())
			d.Acknowledger, d.RoutingKey = nil, ""
			delete(d.Headers, "x-routing-key") // the queue's name
			seen = append(seen, d)
		}
	}
	publish("nowhere", messages[0])
	seen = append(seen, <-returns)

	parked := declare(t, channel, "classic", amqp.Table{})
	work := declare(t, channel, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": parked})
	publish(work, messages[0])
	var d amqp.Delivery
	for _, queue := range []string{work, parked} {
		g.Eventually(func() (ok bool, err error) { d, ok, err = channel.Get(queue, false); return ok, err }, "10s").Should(BeTrue())
		g.Expect(map[string]func(bool) error{work: d.Reject, parked: d.Ack}[queue](false)).To(Succeed())
		seen = append(seen, len(d.Headers))
	}
	g.Expect(channel.Close()).To(Succeed())
	return seen
}

func TestAnApplicationSeesWhatItWouldWithoutTheRecorder(t *testing.T) {
	broker := brokertest.Start(t).AMQP
	s := newStage(t, topology.In("/"))
	endpoint, address := listen(t, s.Recorder, broker)
	s.Expect(converse(t, address)).To(Equal(converse(t, broker)))
	s.Expect(s.habits()).To(BeEmpty())
	endpoint.Close()
	s.Expect(s.Trace([]string{"token-1", "token-2"})).To(And(HaveKeyWithValue("token-1", HaveField("Delivered", 1)), HaveKeyWithValue("token-2", BeZero())))
	s.Expect(s.judge()).To(And(HaveField("Verdict", check.Held), HaveField("Delivered", 10), HaveField("Published", 11)))
}

func TestAPublishThatIsCutOffIsALossWithoutConfirms(t *testing.T) {
	broker := brokertest.Start(t).AMQP
	for _, point := range []tap.Point{tap.BeforePublish, tap.MidBody} {
		s := newStage(t, topology.In("/"))
		endpoint, address := listen(t, s.Recorder, broker)
		channel := open(t, address)
		queue, closed := declare(t, channel, "classic", amqp.Table{}), channel.NotifyClose(make(chan *amqp.Error, 1))
		endpoint.CutAt(nil, point)
		s.Expect(channel.Publish("", queue, false, false, amqp.Publishing{DeliveryMode: 2, Body: []byte("body")})).To(Succeed())
		s.Expect(<-closed).To(HaveOccurred())
		s.Eventually(s.habits, "10s").Should(ConsistOf("app: no confirms 1/1", "app: no reconnect 1/0"))
		endpoint.Close()
		s.Expect(s.judge().Checks[check.NoLoss].Count).To(Equal(1))
	}
}

// pump sends persistent messages with 500 confirms in flight, and acknowledges each on another connection.
func pump(b *testing.B, address url.URL, kind string) time.Duration {
	const messages, inFlight = 20_000, 500
	g, out, in := NewWithT(b), open(b, address), open(b, address)
	queue := declare(b, out, kind, amqp.Table{})
	g.Expect(out.Confirm(false)).To(Succeed())
	g.Expect(in.Qos(inFlight, 0, false)).To(Succeed())
	deliveries, err := in.Consume(queue, "", false, false, false, false, nil)
	g.Expect(err).NotTo(HaveOccurred())
	began, done := time.Now(), make(chan struct{})
	go func() {
		defer close(done)
		for range messages {
			_ = (<-deliveries).Ack(false)
		}
	}()
	confirms := make([]*amqp.DeferredConfirmation, messages)
	for i := range confirms {
		if i >= inFlight && !confirms[i-inFlight].Wait() {
			b.Fatal("a publish was not confirmed")
		}
		if confirms[i], err = out.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{DeliveryMode: 2, Body: make([]byte, 64)}); err != nil {
			b.Fatal(err)
		}
	}
	<-done
	return time.Since(began)
}

// BenchmarkAgainstDirect reports the rate through the recording tap as a share of the direct rate.
func BenchmarkAgainstDirect(b *testing.B) {
	broker := brokertest.Start(b).AMQP
	for _, kind := range []string{"classic", "quorum"} {
		b.Run(kind, func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "history.jsonl"))
			NewWithT(b).Expect(err).NotTo(HaveOccurred())
			defer file.Close()
			rec, err := recorder.New(history.NewWriter(file, time.Now()), recorder.Config{KeepBodies: true})
			NewWithT(b).Expect(err).NotTo(HaveOccurred())
			b.Cleanup(rec.Close)
			_, address := listen(b, rec, broker)
			var direct, recorded time.Duration
			for b.Loop() {
				direct += pump(b, broker, kind)
				recorded += pump(b, address, kind)
			}
			b.ReportMetric(direct.Seconds()/recorded.Seconds(), "x-speed")
			messages := float64(rec.Activity()[0].Published)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(messages/recorded.Seconds(), "messages/s")
			b.ReportMetric(messages/direct.Seconds(), "messages/s/baseline")
		})
	}
}
