//go:build broker

package interop_test

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/interop"
)

func setUp(t testing.TB) (*client.Runtimes, client.Broker) {
	uri, err := amqp.ParseURI(os.Getenv("STOAT_TEST_AMQP_URL"))
	if err != nil {
		t.Fatalf("set STOAT_TEST_AMQP_URL to an unused virtual host: %v", err)
	}
	runtimes, err := client.Setup(t.Context(), t.TempDir(), nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return runtimes, client.Broker{Host: uri.Host, Port: uri.Port, Username: uri.Username, Password: uri.Password, VHost: uri.Vhost}
}

// The Node adapter as a team's own, with sed between it and the matrix to plant two bugs.
func TestPlantedBugsAreNewAndNothingElseIs(t *testing.T) {
	g := NewWithT(t)
	runtimes, broker := setUp(t)
	planted := client.CustomAdapter("planted", `node "$STOAT_SOURCES/publishers/node/adapter.js" | while read -r line; do
		case $line in *'"number":"127"'*) kill -9 0;; esac
		printf '%s\n' "$line" | sed 's/"bool":"true"/"number":"1"/'
	done`)
	cases, err := interop.Choose(interop.Cases(broker.Username), "header int8", "header bool")
	g.Expect(err).NotTo(HaveOccurred())
	matrix, err := interop.Run(t.Context(), broker, []interop.Client{interop.NewClient(runtimes, client.Go), interop.NewClient(runtimes, planted)}, cases)
	g.Expect(err).NotTo(HaveOccurred())
	known, err := interop.Reviewed()
	g.Expect(err).NotTo(HaveOccurred())

	matrix.Judge(known)
	g.Expect(matrix.New()).To(HaveExactElements(
		HaveField("String()", HavePrefix(`planted reads the header {"int8":"127"} crashed`)),
		HaveField("String()", `planted reads the header {"bool":"true"} as {"number":"1"}`),
	))
}

// BenchmarkTenTimesTheCases reports what the integer cases cost when they are tried ten times over, as ratios to once.
func BenchmarkTenTimesTheCases(b *testing.B) {
	runtimes, broker := setUp(b)
	cases, _ := interop.Choose(interop.Cases(broker.Username), "header int")
	cost := func(times int) (seconds, allocated float64) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		began := time.Now()
		_, err := interop.Run(b.Context(), broker, interop.Clients(b.Context(), runtimes), slices.Repeat(cases, times))
		NewWithT(b).Expect(err).NotTo(HaveOccurred())
		runtime.ReadMemStats(&after)
		return time.Since(began).Seconds(), float64(after.TotalAlloc - before.TotalAlloc)
	}
	for b.Loop() {
		seconds, allocated := cost(1)
		tenfoldSeconds, tenfoldAllocated := cost(10)
		b.ReportMetric(tenfoldSeconds/seconds, "×time")
		b.ReportMetric(tenfoldAllocated/allocated, "×allocated")
	}
}
