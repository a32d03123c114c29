//go:build broker

package interop_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/growth"
	"github.com/stoat-harness/stoat/harness/interop"
)

// The Node adapter as a team's own, with sed between it and the matrix to plant two bugs.
func TestPlantedBugsAreNewAndNothingElseIs(t *testing.T) {
	g := NewWithT(t)
	node := brokertest.Start(t)
	runtimes, broker := node.Runtimes, node.Login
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

// BenchmarkGrowth tries the integer cases once and ten times over. Its memory is the harness's.
func BenchmarkGrowth(b *testing.B) {
	broker := brokertest.Start(b)
	cases, _ := interop.Choose(interop.Cases(broker.Login.Username), "header int")
	clients := interop.Clients(b.Context(), broker.Runtimes)
	growth.Report(b, func(times int) func() {
		return func() {
			NewWithT(b).Expect(interop.Run(b.Context(), broker.Login, clients, slices.Repeat(cases, times))).Error().NotTo(HaveOccurred())
		}
	})
}
