package report_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stoat-harness/stoat/harness/growth"
	"github.com/stoat-harness/stoat/harness/report"
)

// eachShape has a run grow in two ways. In a lossy run every scenario is violated.
func eachShape(b *testing.B, lossy bool, measure func(b *testing.B, plays func(times int) []play)) {
	var loseEvery int
	if lossy {
		loseEvery = 100
	}
	b.Run("a million messages", func(b *testing.B) {
		measure(b, func(times int) []play { return []play{{messages: 100_000 * times, loseEvery: 10 * loseEvery}} })
	})
	b.Run("150 scenarios", func(b *testing.B) {
		measure(b, func(times int) (plays []play) {
			for i := range 15 * times {
				plays = append(plays, play{name: fmt.Sprint("scenario ", i), messages: 2000, loseEvery: loseEvery})
			}
			return plays
		})
	})
}

func BenchmarkRenderGrowth(b *testing.B) {
	eachShape(b, true, func(b *testing.B, plays func(int) []play) {
		var largest string
		growth.Report(b, func(times int) func() {
			dir, summary := resultFolder(b, plays(times)...)
			largest = dir
			return func() { must(b, report.Render(dir, summary)) }
		})
		b.ReportMetric(float64(len(contentOf(b, largest, report.PageFile)))/1000, "page-kB")
	})
}

// BenchmarkCompareGrowth takes runs that passed, since only then are their measures compared.
func BenchmarkCompareGrowth(b *testing.B) {
	eachShape(b, false, func(b *testing.B, plays func(int) []play) {
		growth.Report(b, func(times int) func() {
			dir, _ := resultFolder(b, plays(times)...)
			return func() {
				comparison, err := report.Compare(dir, dir)
				must(b, err)
				comparison.Print(io.Discard, true)
			}
		})
	})
}
