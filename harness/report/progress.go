package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness/check"
)

// Progress prints a run as it goes, in plain lines. Several goroutines may use it.
type Progress struct {
	mu  sync.Mutex
	out io.Writer
}

// NewProgress prints to out.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out} }

// Write prints lines about what the run is doing.
func (p *Progress) Write(lines []byte) (int, error) {
	p.print("%s\n", indented(string(lines)))
	return len(lines), nil
}

// Begin announces a scenario.
func (p *Progress) Begin(number, of int, scenario *Scenario) {
	p.print("\n[%d/%d] %s\n", number, of, scenario.Name)
}

// Step tells what the current scenario has just done, or still waits for.
func (p *Progress) Step(seconds float64, text string) { p.print("  %5.1f s  %s\n", seconds, text) }

// Judged gives a line for each check of a scenario that passed.
func (p *Progress) Judged(result *check.Result) {
	var page terminal
	for _, name := range check.Names() {
		if outcome := result.Checks[name]; outcome != nil {
			page.check(result, name, outcome)
		}
	}
	page.flush(p)
}

// End gives a scenario's result. dir is the result folder.
func (p *Progress) End(scenario *Scenario, dir string) {
	if !scenario.Passed {
		p.print("%s\n", indented(scenario.Reason))
		if scenario.History != "" {
			p.print("  history, logs and queue state: %s\n", filepath.Join(dir, filepath.Dir(scenario.History)))
		}
	}
	p.print("%s, %s confirmed, %.1f s (set-up %.1f s)\n", scenario.outcome(), humanize.Comma(int64(scenario.Confirmed)), scenario.Seconds, scenario.SetupSeconds)
}

// Verdict ends the run. dir is the result folder.
func (p *Progress) Verdict(summary *Summary, dir string) {
	p.print("\n")
	passed, notRun := 0, 0
	var standIns []string
	for _, scenario := range summary.Scenarios {
		switch {
		case scenario.Passed:
			passed++
		case scenario.Seconds == 0:
			notRun++
		default:
			p.print("%s: %s\n", scenario.outcome(), scenario.Name)
		}
		if scenario.StandIn && scenario.Broker != "" && !slices.Contains(standIns, scenario.Broker) {
			standIns = append(standIns, scenario.Broker)
		}
	}
	p.print("%d passed, %d failed, %d skipped\n", passed, len(summary.Scenarios)-passed-notRun, notRun)
	p.print("verdict: %s, in %.0f s", summary.Verdict, summary.Seconds)
	if len(standIns) > 0 {
		p.print(", on stand-ins for the official images (RabbitMQ %s)", strings.Join(standIns, ", "))
	}
	p.print("\nresults: %s\n", filepath.Join(dir, "summary.json"))
}

func (s *Scenario) outcome() string {
	switch {
	case !s.Passed && s.Verdict == s.Expected:
		return "✗ " + s.Verdict.String() + ", but the scenario failed"
	case !s.Passed:
		return "✗ " + s.Verdict.String() + ", expected " + s.Expected.String()
	case s.Verdict == check.Violated:
		return "✓ caught, as it should be"
	default:
		return "✓ held"
	}
}

func (p *Progress) print(format string, arguments ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, format, arguments...)
}

func indented(lines string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(lines, "\n"), "\n", "\n  ")
}
