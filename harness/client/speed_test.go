//go:build broker

package client_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/client"
)

// The bare loops in testdata have the same window, size and prefetch.
const benchMessages, window, size, prefetch = 20_000, 250, 64, 100

// race is a queue that a bare loop and a recording client take turns to fill and empty.
type race struct {
	*WithT
	brokertest.Broker
	b     *testing.B
	queue string
}

// BenchmarkRecording gives a client's speed as a share of a bare loop's on the same library, with
// the same messages, window and prefetch. Each figure is the median of rounds that run both.
func BenchmarkRecording(b *testing.B) {
	g, broker := NewWithT(b), brokertest.Start(b)
	connection, err := amqp.Dial(broker.AMQP.String())
	g.Expect(err).NotTo(HaveOccurred())
	defer connection.Close()
	channel, err := connection.Channel()
	g.Expect(err).NotTo(HaveOccurred())
	queue, err := channel.QueueDeclare("speed", true, false, false, false, nil)
	g.Expect(err).NotTo(HaveOccurred())

	for _, language := range []client.Language{client.Go, client.Node, client.Python} {
		b.Run(language.String(), func(b *testing.B) {
			r := race{NewWithT(b), broker, b, queue.Name}
			rounds := map[client.Role][]round{}
			for b.Loop() {
				barePublish, bareConsume := r.bare(language, client.Publisher), r.bare(language, client.Consumer)
				rounds[client.Publisher] = append(rounds[client.Publisher], round{barePublish, r.recording(language, client.Publisher)})
				rounds[client.Consumer] = append(rounds[client.Consumer], round{bareConsume, r.recording(language, client.Consumer)})
			}
			b.ReportMetric(0, "ns/op")
			for role, all := range rounds {
				slices.SortFunc(all, func(x, y round) int { return cmp.Compare(x.share(), y.share()) })
				median := all[len(all)/2]
				b.ReportMetric(benchMessages/median.recording, string(role)+"-messages/s")
				b.ReportMetric(benchMessages/median.bare, string(role)+"-messages/s/baseline")
				b.ReportMetric(median.share(), string(role)+"-x-speed")
			}
		})
	}
}

// round is the seconds that each side took.
type round struct{ bare, recording float64 }

func (r round) share() float64 { return r.bare / r.recording }

// recording returns the seconds from a client's first line to its last.
func (r race) recording(language client.Language, role client.Role) float64 {
	var first, last struct{ T float64 }
	lines, done := 0, make(chan struct{})
	process, err := r.Runtimes.Start(r.b.Context(), client.Launch{
		Language: language, Role: role, Name: "fast",
		Broker: r.Login,
		Events: func(batch []byte) {
			if lines == 0 {
				_ = json.NewDecoder(bytes.NewReader(batch)).Decode(&first)
			}
			before := lines
			if lines += bytes.Count(batch, []byte("\n")); before < 2*benchMessages && lines >= 2*benchMessages {
				_ = json.Unmarshal(batch[bytes.LastIndexByte(batch, '{'):], &last)
				close(done)
			}
		},
	})
	r.Expect(err).NotTo(HaveOccurred())
	defer process.Kill()
	if role == client.Publisher {
		r.Expect(process.Stream(r.b.Context(), client.Stream{Routes: []client.Route{{Key: r.queue, Queues: []string{r.queue}}}, Count: benchMessages, Window: window, Size: size})).To(Succeed())
	} else {
		r.Expect(process.Subscribe(r.b.Context(), client.Subscription{Queue: r.queue, Prefetch: prefetch})).To(Succeed())
	}
	r.Eventually(done, time.Minute, 100*time.Millisecond).Should(BeClosed())
	if role == client.Consumer {
		r.Expect(process.Unsubscribe(r.b.Context())).To(Succeed())
	}
	r.Expect(last.T).To(BeNumerically(">", first.T))
	return (last.T - first.T) / 1e6
}

// bare returns the seconds that the bare loop takes.
func (r race) bare(language client.Language, role client.Role) float64 {
	if language == client.Go {
		return r.bareGo(role)
	}
	// The client's own interpreter, and the libraries beside its source.
	own, err := r.Runtimes.Command(language, client.Publisher)
	r.Expect(err).NotTo(HaveOccurred())
	source := own.Args[len(own.Args)-1]
	command := exec.CommandContext(r.b.Context(), own.Path, "testdata/bare"+filepath.Ext(source), r.AMQP.String(), string(role), r.queue, strconv.Itoa(benchMessages))
	command.Env, command.Stderr = append(os.Environ(), "NODE_PATH="+filepath.Join(filepath.Dir(source), "node_modules")), os.Stderr
	printed, err := command.Output()
	r.Expect(err).NotTo(HaveOccurred())
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	r.Expect(err).NotTo(HaveOccurred())
	return seconds
}

func (r race) bareGo(role client.Role) float64 {
	check := func(err error) {
		if err != nil {
			r.b.Fatal(err)
		}
	}
	connection, err := amqp.Dial(r.AMQP.String())
	check(err)
	defer connection.Close()
	channel, err := connection.Channel()
	check(err)
	defer channel.Close()
	check(channel.Confirm(false))
	check(channel.Qos(prefetch, 0, false))
	start := time.Now()
	if role == client.Consumer {
		deliveries, err := channel.Consume(r.queue, "", false, false, false, false, nil)
		check(err)
		for range benchMessages {
			check((<-deliveries).Ack(false))
		}
		return time.Since(start).Seconds()
	}
	confirms, body := channel.NotifyPublish(make(chan amqp.Confirmation, window)), make([]byte, size)
	for i := range benchMessages + window {
		if i >= window {
			<-confirms
		}
		if i < benchMessages {
			check(channel.Publish("", r.queue, false, false, amqp.Publishing{
				DeliveryMode: amqp.Persistent, MessageId: fmt.Sprint("bare-", i), Headers: amqp.Table{"try": int64(1)}, Body: body,
			}))
		}
	}
	return time.Since(start).Seconds()
}
