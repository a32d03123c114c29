package check_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
)

// workload is a history with four events for each message, from two publishers, through one fault.
type workload struct {
	name                     string
	messages                 int
	shuffled, escaped        bool
	halfLost, halfOutOfOrder bool
}

func (w workload) id(n int) string {
	r := rand.NewPCG(uint64(n), 7)
	a, b := r.Uint64(), r.Uint64()
	if w.escaped {
		return fmt.Sprintf(`\u00e9\/%d\"%x`, n, a)
	}
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xffff, a&0xffff, b>>48, b&(1<<48-1))
}

func (w workload) write(path string) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	out, r, clock := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1)), 0
	line := func(format string, values ...any) {
		clock += 25
		text := fmt.Sprintf(`"t":%d,`, clock) + fmt.Sprintf(format, values...)
		if w.shuffled {
			fields := strings.Split(text, ",")
			r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
			text = strings.Join(fields, ",")
		}
		fmt.Fprintf(out, "{%s}\n", text)
	}
	line(`"type":"run","format":1,"scenario":"benchmark"`)
	const inFlight, backlog = 500, 20_000
	for n := range w.messages + backlog {
		if n < w.messages {
			line(`"type":"publish","client":"go-%d","chan":"c1","id":"%s","try":1,"queues":["orders"],"sum":"%08x"`, n/2%2, w.id(n), n)
		}
		if m := n - inFlight; m >= 0 && m < w.messages {
			line(`"type":"confirm","client":"go-%d","chan":"c1","id":"%s","try":1`, m/2%2, w.id(m))
		}
		if m := n - backlog; m >= 0 && (!w.halfLost || m%2 == 0) {
			if w.halfOutOfOrder {
				m ^= 1
			}
			id := w.id(m)
			line(`"type":"deliver","client":"node-1","chan":"c4","queue":"orders","id":"%s","try":1,"redelivered":false,"sum":"%08x"`, id, m)
			line(`"type":"ack","client":"node-1","chan":"c4","queue":"orders","id":"%s"`, id)
		}
		switch n {
		case w.messages / 3:
			line(`"type":"fault","fault":"f1","kind":"kill","target":"rabbit"`)
			line(`"type":"effect","fault":"f1","evidence":"exit 137"`)
		case w.messages / 2:
			line(`"type":"heal","fault":"f1"`)
		}
	}
	line(`"type":"drained","queue":"orders"`)
	line(`"type":"end"`)
	return out.Flush()
}

// decodeOnly is the baseline: encoding/json fills a struct of just these fields, and nothing is judged.
func decodeOnly(b *testing.B, path string) cost {
	start, cpuBefore := time.Now(), ownCPU(b)
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	lines := bufio.NewScanner(bufio.NewReaderSize(file, 1<<20))
	for lines.Scan() {
		var e struct {
			T           int64    `json:"t"`
			Type        string   `json:"type"`
			Client      string   `json:"client"`
			Chan        string   `json:"chan"`
			Queue       string   `json:"queue"`
			ID          string   `json:"id"`
			Try         int      `json:"try"`
			Queues      []string `json:"queues"`
			Redelivered bool     `json:"redelivered"`
			Sum         string   `json:"sum"`
		}
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			b.Fatal(err)
		}
	}
	return cost{wall: time.Since(start), cpu: ownCPU(b) - cpuBefore}
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

type cost struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
	events    int
}

// measure runs the whole command three times, checks its answer, and keeps the quickest.
func (w workload) measure(b *testing.B, stoat, path string) (best cost) {
	for range 3 {
		command, start := exec.Command(stoat, "check", path, "--json"), time.Now()
		out, runErr := command.Output()
		wall := time.Since(start)
		var result check.Result
		if err := json.Unmarshal(out, &result); err != nil {
			b.Fatal(runErr, err)
		}
		found := result.Checks[check.NoLoss].Count + result.Checks[check.Order].Count
		if broken := w.halfLost || w.halfOutOfOrder; broken && found != w.messages/2 || !broken && result.Verdict != check.Held {
			b.Fatalf("%v, with %d messages lost or out of order", result.Verdict, found)
		}
		peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS != "darwin" {
			peak *= 1024
		}
		if best.wall == 0 || wall < best.wall {
			best.wall, best.cpu = wall, command.ProcessState.UserTime()+command.ProcessState.SystemTime()
		}
		best.peak, best.events = max(best.peak, peak), result.Events
	}
	return best
}

// BenchmarkCheck times `stoat check` as a whole process. Run it with -benchtime 1x. Its speeds are
// ratios to decodeOnly; the one per core compares CPU time, and so holds on a busy machine.
func BenchmarkCheck(b *testing.B) {
	stoat, path := filepath.Join(b.TempDir(), "stoat"), filepath.Join(b.TempDir(), "history.jsonl")
	if out, err := exec.Command("go", "build", "-o", stoat, "../../cmd/stoat").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	run := func(b *testing.B, w workload) cost {
		if err := w.write(path); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(0, "ns/op")
		return w.measure(b, stoat, path)
	}
	for _, w := range []workload{
		{name: "uuid", messages: 1_000_000},
		{name: "shuffled-keys", messages: 500_000, shuffled: true},
		{name: "escaped-ids", messages: 500_000, escaped: true},
		{name: "half-lost", messages: 1_000_000, halfLost: true},
		{name: "half-out-of-order", messages: 1_000_000, halfOutOfOrder: true},
	} {
		b.Run(w.name, func(b *testing.B) {
			c, baseline := run(b, w), decodeOnly(b, path)
			b.ReportMetric(baseline.wall.Seconds()/c.wall.Seconds(), "x-speed")
			b.ReportMetric(baseline.cpu.Seconds()/c.cpu.Seconds(), "x-speed-per-core")
			b.ReportMetric(float64(c.events)/c.wall.Seconds(), "events/s")
			b.ReportMetric(float64(c.events)/baseline.wall.Seconds(), "events/s/baseline")
			if w.messages >= 1_000_000 { // below that, the size of the program itself blurs it
				b.ReportMetric(float64(c.peak)/float64(w.messages), "peak-B/message")
			}
		})
	}
	b.Run("1-to-10-million-events", func(b *testing.B) {
		small, large := run(b, workload{messages: 250_000}), run(b, workload{messages: 2_500_000})
		b.ReportMetric(large.wall.Seconds()/small.wall.Seconds(), "x-time")
		b.ReportMetric(large.cpu.Seconds()/small.cpu.Seconds(), "x-cpu")
		b.ReportMetric(float64(large.peak)/float64(small.peak), "x-memory")
	})
}
