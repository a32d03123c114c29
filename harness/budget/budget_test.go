package budget_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/budget"
)

func measure(t *testing.T, steady bool, lines string) budget.Costs {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.jsonl")
	NewWithT(t).Expect(os.WriteFile(path, []byte(`{"t":0,"type":"run","format":1,"scenario":"s"}`+"\n"+lines+"\n"), 0o644)).To(Succeed())
	costs, err := budget.Measure(path, steady)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return costs
}

const failover = `
{"t":1,"type":"queue","queue":"q","replicas":2}
{"t":10,"type":"publish","client":"p","chan":"1","id":"m","try":1,"queues":["q"]}
{"t":20,"type":"fault","fault":"f","kind":"kill","target":"rabbit"}
{"t":900,"type":"publish","client":"p","chan":"2","id":"m","try":2,"queues":["q"]}
{"t":1020,"type":"confirm","client":"p","chan":"2","id":"m","try":2}
{"t":1100,"type":"heal","fault":"f"}
{"t":1400,"type":"replica","queue":"q","node":"a","synced":true,"backlog":1}
{"t":1400,"type":"replica","queue":"q","node":"b","synced":true,"backlog":1}
{"t":1500,"type":"deliver","client":"c","chan":"1","queue":"q","id":"m","try":1,"redelivered":false}
{"t":1600,"type":"deliver","client":"c","chan":"1","queue":"q","id":"m","try":2,"redelivered":false}`

func TestEachLimitIsMetAtTheMeasurementAndMissedBelowIt(t *testing.T) {
	g, costs := NewWithT(t), measure(t, true, failover)
	for kind, text := range map[budget.Kind]string{budget.Stall: "1ms", budget.Resync: "300µs", budget.P99: "1.01ms", budget.Repeats: "1"} {
		limit, err := kind.Parse(text)
		g.Expect(err).NotTo(HaveOccurred())
		outcome, _ := limit.Judge(costs)
		g.Expect(outcome).To(Equal(budget.Outcome{Kind: kind, Limit: text, Measured: text, Met: true}))
		limit.Most--
		outcome, _ = limit.Judge(costs)
		g.Expect(outcome.Met).To(BeFalse(), text)
	}
}

func TestNothingToMeasureMeetsNoLimit(t *testing.T) {
	g := NewWithT(t)
	g.Expect(measure(t, false, failover)).NotTo(HaveKey(budget.Stall))
	for _, kind := range budget.Kinds() {
		outcome, measured := budget.Limit{Kind: kind, Most: 1 << 60}.Judge(measure(t, true, ""))
		g.Expect(measured || outcome.Met).To(BeFalse(), string(kind))
	}
}

func TestAReplicaThatNeverCaughtUpMeetsNoLimit(t *testing.T) {
	costs := measure(t, true, strings.Replace(failover, `"synced":true`, `"synced":false`, 1))
	outcome, measured := budget.Limit{Kind: budget.Resync, Most: int64(time.Hour)}.Judge(costs)
	NewWithT(t).Expect(measured && !outcome.Met).To(BeTrue())
}

func TestP99IsExact(t *testing.T) {
	var lines strings.Builder
	for id := 1; id <= 200; id++ {
		fmt.Fprintf(&lines, `{"t":0,"type":"publish","client":"p","chan":"1","id":"%d","queues":["q"]}`+"\n", id)
		fmt.Fprintf(&lines, `{"t":%d,"type":"confirm","client":"p","chan":"1","id":"%d"}`+"\n", id, id)
	}
	NewWithT(t).Expect(measure(t, false, lines.String())[budget.P99].Amount).To(BeEquivalentTo(198 * time.Microsecond))
}

func TestALimitNeedsAUnitAndNoSign(t *testing.T) {
	for text, kind := range map[string]budget.Kind{"5": budget.Stall, "0s": budget.P99, "-1": budget.Repeats, "2s": budget.Repeats} {
		NewWithT(t).Expect(kind.Parse(text)).Error().To(HaveOccurred(), text)
	}
}
