package verify

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/growth"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

// BenchmarkGrowth takes the most queues that verify accepts through all that needs no broker: loading, lint, the plan
// and the table. Each queue has a policy and a binding of its own, and dead-letters to one that all share.
func BenchmarkGrowth(b *testing.B) {
	for _, exchange := range []string{"amq.topic", "amq.fanout", "amq.headers"} {
		b.Run(exchange, func(b *testing.B) {
			g, trials := NewWithT(b), &report.Summary{}
			for _, fault := range Faults() {
				trials.Scenarios = append(trials.Scenarios, &report.Scenario{Name: group + " " + fault})
			}
			growth.Report(b, func(times int) func() {
				queues, path := probe.MaxQueues/10*times, filepath.Join(b.TempDir(), "definitions.json")
				export, err := json.Marshal(services(exchange, queues))
				g.Expect(os.WriteFile(path, export, 0o600), err).To(Succeed())
				return func() {
					v := &verification{Definitions: path, Nodes: 3}
					g.Expect(v.prepare()).To(Succeed())
					table := v.tabulate(trials)
					table.Print(io.Discard)
					g.Expect(table.Cells).To(HaveLen(queues * len(Faults())))
				}
			})
		})
	}
}

func services(exchange string, queues int) topology.Definitions {
	team := topology.In("/").Queue("parked", topology.Quorum)
	for i := range queues - 1 {
		name := fmt.Sprint("service.", i)
		team.Queue(name, topology.Quorum, topology.Arguments{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"}).
			Policy(name, fmt.Sprintf(`^service\.%d$`, i), topology.Arguments{"max-length": 9}).
			Bind(exchange, name, name+".#", topology.Arguments{"to": name})
	}
	return team.Definitions()
}
