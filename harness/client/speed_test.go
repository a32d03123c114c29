//go:build broker

package client

import (
	"bytes"
	"crypto/rand"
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
)

const benchMessages = 20_000

// race is a queue that a bare loop and a recording client take turns to fill and empty.
type race struct {
	*WithT
	b        *testing.B
	runtimes *Runtimes
	url      string
	queue    string
}

// BenchmarkRecording gives a client's speed as a share of a bare loop's on the same library, with
// the same messages, window and prefetch. Each figure is the median of rounds that run both.
func BenchmarkRecording(b *testing.B) {
	g := NewWithT(b)
	url := os.Getenv("STOAT_TEST_AMQP_URL")
	connection, err := amqp.Dial(url)
	g.Expect(err).NotTo(HaveOccurred(), "STOAT_TEST_AMQP_URL must name a broker")
	defer connection.Close()
	channel, err := connection.Channel()
	g.Expect(err).NotTo(HaveOccurred())
	queue, err := channel.QueueDeclare("speed-"+rand.Text(), true, false, false, false, nil)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _, _ = channel.QueueDelete(queue.Name, false, false, false) }()
	runtimes, err := Setup(b.Context(), b.TempDir(), nil)
	g.Expect(err).NotTo(HaveOccurred())

	for _, language := range []Language{Go, Node, Python} {
		b.Run(language.String(), func(b *testing.B) {
			r := race{NewWithT(b), b, runtimes, url, queue.Name}
			ratios := map[Role][]float64{}
			for b.Loop() {
				barePublish, bareConsume := r.bare(language, Publisher), r.bare(language, Consumer)
				ratios[Publisher] = append(ratios[Publisher], barePublish/r.recording(language, Publisher))
				ratios[Consumer] = append(ratios[Consumer], bareConsume/r.recording(language, Consumer))
			}
			for role, rounds := range ratios {
				slices.Sort(rounds)
				b.Logf("%s: %.2f", role, rounds)
				b.ReportMetric(rounds[len(rounds)/2], string(role)+"/bare")
			}
		})
	}
}

// recording returns the seconds from a client's first line to its last.
func (r race) recording(language Language, role Role) float64 {
	uri, err := amqp.ParseURI(r.url)
	r.Expect(err).NotTo(HaveOccurred())
	var first, last struct{ T float64 }
	lines, done := 0, make(chan struct{})
	process, err := r.runtimes.Start(r.b.Context(), Launch{
		Language: language, Role: role, Name: "fast",
		Broker: Broker{Host: uri.Host, Port: uri.Port, Username: uri.Username, Password: uri.Password, VHost: uri.Vhost},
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
	if role == Publisher {
		r.Expect(process.Stream(r.b.Context(), Stream{Routes: []Route{{Key: r.queue, Queues: []string{r.queue}}}, Count: benchMessages})).To(Succeed())
	} else {
		r.Expect(process.Subscribe(r.b.Context(), Subscription{Queue: r.queue})).To(Succeed())
	}
	r.Eventually(done, time.Minute, 100*time.Millisecond).Should(BeClosed())
	if role == Consumer {
		r.Expect(process.Unsubscribe(r.b.Context())).To(Succeed())
	}
	r.Expect(last.T).To(BeNumerically(">", first.T))
	return (last.T - first.T) / 1e6
}

// bare returns the seconds that the bare loop takes.
func (r race) bare(language Language, role Role) float64 {
	if language == Go {
		return r.bareGo(role)
	}
	line := map[Language][]string{Node: {"node", "testdata/bare.js"}, Python: {r.runtimes.installed.Python, "testdata/bare.py"}}[language]
	command := exec.CommandContext(r.b.Context(), line[0], line[1], r.url, string(role), r.queue, strconv.Itoa(benchMessages))
	command.Env, command.Stderr = append(os.Environ(), "NODE_PATH="+filepath.Join(r.runtimes.dir, "publishers", "node", "node_modules")), os.Stderr
	printed, err := command.Output()
	r.Expect(err).NotTo(HaveOccurred())
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	r.Expect(err).NotTo(HaveOccurred())
	return seconds
}

func (r race) bareGo(role Role) float64 {
	check := func(err error) {
		if err != nil {
			r.b.Fatal(err)
		}
	}
	connection, err := amqp.Dial(r.url)
	check(err)
	defer connection.Close()
	channel, err := connection.Channel()
	check(err)
	defer channel.Close()
	check(channel.Confirm(false))
	check(channel.Qos(defaultPrefetch, 0, false))
	start := time.Now()
	if role == Consumer {
		deliveries, err := channel.Consume(r.queue, "", false, false, false, false, nil)
		check(err)
		for range benchMessages {
			check((<-deliveries).Ack(false))
		}
		return time.Since(start).Seconds()
	}
	confirms, body := channel.NotifyPublish(make(chan amqp.Confirmation, defaultWindow)), make([]byte, defaultSize)
	for i := range benchMessages + defaultWindow {
		if i >= defaultWindow {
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
