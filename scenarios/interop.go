package scenarios

import (
	"context"
	"fmt"
	"net"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/interop"
)

var _ = Describe("the interoperability matrix", Label("gate", "interop"), func() {
	It("shows no difference that the baselines lack", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		known, err := interop.Reviewed()
		Expect(err).NotTo(HaveOccurred())

		expectNoNewDifference(ctx, run, known)

		Expect(run.Finish()).To(Uphold(check.Expectations))
	})

	It("catches a rounded integer that no baseline has", Label("control"), func(ctx SpecContext) {
		run := Start(ctx, OneNode)

		expectNoNewDifference(ctx, run, nil, "header int64 9007199254740993")

		Expect(run.Finish()).To(Violate(check.Expectations))
	})
})

func expectNoNewDifference(ctx context.Context, run *Run, known interop.Baselines, caseNames ...string) {
	// Past the tap, so that only the broker stands between the clients.
	broker := run.Broker()
	host, port, _ := net.SplitHostPort(run.Node("rabbit").AMQPAddr)
	broker.Host = host
	broker.Port, _ = strconv.Atoi(port)
	cases, err := interop.Choose(interop.Cases(broker.Username), caseNames...)
	Expect(err).NotTo(HaveOccurred())
	matrix, err := interop.Run(ctx, broker, interop.Clients(ctx, run.Runtimes()), cases)
	Expect(err).NotTo(HaveOccurred())

	matrix.Judge(known)
	for _, party := range matrix.Parties {
		if party.NotRun != "" || party.Baseline != party.Version && known != nil {
			run.Note(party.Name + ": " + party.Standing())
		}
	}
	fresh := matrix.New()
	run.Expect(fmt.Sprintf("no new difference in %d cases", matrix.Cases), len(fresh) == 0, fmt.Sprint(len(fresh), " new; `stoat interop` shows all: ", fresh[:min(len(fresh), 5)]))

	// A history without traffic proves nothing, and this shows that the broker has come through whole.
	orders := run.Queue("orders", Classic)
	run.Consumer(Node, orders)
	run.Backlog(orders, 100, Publishers(Go))
}
