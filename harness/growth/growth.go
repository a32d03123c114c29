// Package growth lets a benchmark compare a job with the same job at a tenth of its size.
package growth

import (
	"cmp"
	"runtime"
	"slices"
	"testing"
	"time"
)

// Cost is what one run of a job took.
type Cost struct {
	Time   time.Duration
	Memory uint64 // bytes
}

// Report is ReportCosts for a job that runs in this process. Its memory is all that it allocates.
func Report(b *testing.B, prepare func(times int) (job func())) {
	ReportCosts(b, func(times int) func() Cost {
		job := prepare(times)
		return func() Cost {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			began := time.Now()
			job()
			took := time.Since(began)
			runtime.ReadMemStats(&after)
			return Cost{took, after.TotalAlloc - before.TotalAlloc}
		}
	})
}

// ReportCosts prepares a job at 1 and at 10 times some size, and runs the two in turn. It reports
// the median round of each: the quickest would favour the small job, which can slip between other work.
func ReportCosts(b *testing.B, prepare func(times int) (job func() Cost)) {
	small, large := prepare(1), prepare(10)
	var tenths, wholes []Cost
	for b.Loop() {
		tenths, wholes = append(tenths, small()), append(wholes, large())
	}
	tenth, whole := median(tenths), median(wholes)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(whole.Time.Seconds()*1000, "ms")
	b.ReportMetric(tenth.Time.Seconds()*1000, "ms/baseline")
	b.ReportMetric(float64(whole.Memory)/1e6, "MB")
	b.ReportMetric(float64(tenth.Memory)/1e6, "MB/baseline")
	b.ReportMetric(whole.Time.Seconds()/tenth.Time.Seconds(), "x-time")
	b.ReportMetric(float64(whole.Memory)/float64(tenth.Memory), "x-memory")
}

func median(rounds []Cost) Cost {
	slices.SortFunc(rounds, func(a, b Cost) int { return cmp.Compare(a.Time, b.Time) })
	return rounds[len(rounds)/2]
}
