//go:build broker

package client_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/growth"
)

// load is calls of POST /task. Half of each text is escaped in the form.
type load struct{ requests, atOnce, bytes int }

// BenchmarkHTTPGrowth grows a publisher's load in each of three ways.
func BenchmarkHTTPGrowth(b *testing.B) {
	broker := brokertest.Start(b)
	for _, language := range []client.Language{client.Go, client.Node, client.Python} {
		for _, shape := range []struct {
			name string
			load func(times int) load
		}{
			{"1000 requests", func(times int) load { return load{100 * times, 10, 64} }},
			{"100 at once", func(times int) load { return load{30 * times, 10 * times, 64} }},
			{"1 MB forms", func(times int) load { return load{5, 1, 50_000 * times} }},
		} {
			b.Run(language.String()+"/"+shape.name, func(b *testing.B) {
				growth.ReportCosts(b, func(times int) func() growth.Cost { return shape.load(times).on(b, broker, language) })
			})
		}
	}
}

// on starts a publisher for this load alone. A round's memory is what the publisher has resident after it.
func (l load) on(b *testing.B, broker brokertest.Broker, language client.Language) func() growth.Cost {
	g, text := NewWithT(b), strings.Repeat("a&", l.bytes/2)
	publisher, err := broker.Runtimes.Start(b.Context(), client.Launch{Language: language, Role: client.Publisher, Name: "http", Broker: broker.Login})
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { publisher.Kill() })
	g.Expect(publisher.Task(b.Context(), "the first waits for the connection")).To(Succeed())
	return func() growth.Cost {
		var calls errgroup.Group
		calls.SetLimit(l.atOnce)
		began := time.Now()
		for range l.requests {
			calls.Go(func() error { return publisher.Task(b.Context(), text) })
		}
		g.Expect(calls.Wait()).To(Succeed())
		took := time.Since(began)
		memory, err := (&process.Process{Pid: int32(publisher.Pid())}).MemoryInfo()
		g.Expect(err).NotTo(HaveOccurred())
		return growth.Cost{Time: took, Memory: memory.RSS}
	}
}
