package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/stoat-harness/stoat/harness/check"
)

// Progress prints a run as it goes: plain lines and, on a terminal, colour and a live last line.
// Several goroutines may use it.
type Progress struct {
	mu      sync.Mutex
	out     io.Writer
	live    *liveLine
	seconds map[string]float64
}

// NewProgress prints to out. Close it afterwards.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: colorprofile.NewWriter(out, os.Environ()), live: newLiveLine(out), seconds: map[string]float64{}}
	if p.live != nil {
		go func() {
			for tick, open := time.Tick(200*time.Millisecond), true; open; <-tick {
				p.locked(func() { p.live.draw(); open = p.live != nil })
			}
		}()
	}
	return p
}

// Close ends the live line.
func (p *Progress) Close() { p.locked(func() { p.live.erase(); p.live = nil }) }

// Recall takes the scenarios' times from an earlier run, to tell how long this one has left.
func (p *Progress) Recall(earlier *Summary) {
	for _, scenario := range earlier.Scenarios {
		if scenario.Passed {
			p.locked(func() { p.seconds[scenario.Name] = scenario.Seconds })
		}
	}
}

// Write prints lines about what the run is doing.
func (p *Progress) Write(lines []byte) (int, error) {
	p.show(func(page *terminal) { page.under(string(lines)) })
	return len(lines), nil
}

// Part announces a part of a run that a process of its own takes on.
func (p *Progress) Part(title string) {
	p.show(func(page *terminal) {
		page.plain("")
		page.line(lipgloss.NewStyle().Bold(true), "== %s", title)
	})
}

// Tagged takes the output of one of several processes, and prints each whole line after a tag.
func (p *Progress) Tagged(tag string) io.Writer { return &tagged{progress: p, tag: tag} }

type tagged struct {
	progress *Progress
	tag      string
	partial  []byte
}

func (t *tagged) Write(text []byte) (int, error) {
	t.partial = append(t.partial, text...)
	whole := bytes.LastIndexByte(t.partial, '\n') + 1
	t.progress.show(func(page *terminal) {
		for line := range bytes.Lines(t.partial[:whole]) {
			page.plain("%s | %s", t.tag, line[:len(line)-1])
		}
	})
	t.partial = t.partial[whole:]
	return len(text), nil
}

// Begin announces one of the summary's scenarios.
func (p *Progress) Begin(summary *Summary, index int) {
	aside := len(summary.NotApplicable)
	place, name := fmt.Sprintf("[%d/%d]", aside+index+1, aside+len(summary.Scenarios)), summary.Scenarios[index].Name
	p.whileLive(func(l *liveLine) {
		l.place, l.name, l.status = place, name, Status{}
		l.due, l.rest = time.Now().Add(estimate(summary.Scenarios[index:index+1], p.seconds)), estimate(summary.Scenarios[index+1:], p.seconds)
	})
	p.show(func(page *terminal) {
		page.plain("")
		page.line(lipgloss.NewStyle().Bold(true), "%s %s", place, name)
	})
}

// Status feeds the live line, and says whether there is one.
func (p *Progress) Status(status Status) (shown bool) {
	p.whileLive(func(l *liveLine) { l.status, shown = status, true })
	return shown
}

// Step tells what the current scenario has just done, or still waits for.
func (p *Progress) Step(seconds float64, text string) {
	p.show(func(page *terminal) { page.under(fmt.Sprintf("%5.1f s  %s", seconds, text)) })
}

// Judged gives a line for each check of a scenario that passed.
func (p *Progress) Judged(result *check.Result) {
	var checks terminal
	for _, name := range check.Names() {
		if outcome := result.Checks[name]; outcome != nil {
			checks.check(result, name, outcome)
		}
	}
	p.show(func(page *terminal) {
		for line := range strings.Lines(checks.text.String()) {
			page.text.WriteString("  " + line)
		}
	})
}

// NotApplicable ends a scenario that the broker's version cannot serve.
func (p *Progress) NotApplicable(scenario *Scenario) {
	p.whileLive(func(l *liveLine) { l.place = "" })
	p.show(func(page *terminal) { page.plain("- not applicable: %s", scenario.Reason) })
}

// End gives a scenario's result. dir is the result folder.
func (p *Progress) End(summary *Summary, scenario *Scenario, dir string) {
	p.locked(func() { p.seconds[scenario.Name] = scenario.Seconds })
	p.whileLive(func(l *liveLine) { l.place = "" })
	p.show(func(page *terminal) {
		if !scenario.Passed {
			page.under(scenario.Reason)
			page.circumstances(summary, scenario, dir)
		}
		page.line(scenario.progressStyle(), "%s, %s confirmed, %.1f s (set-up %.1f s)", scenario.outcome(), commas(scenario.Confirmed), scenario.Seconds, scenario.SetupSeconds)
		page.fact("run it again", scenario.Rerun)
	})
}

// circumstances is what may explain a failure.
func (t *terminal) circumstances(summary *Summary, scenario *Scenario, dir string) {
	var libraries []string
	for _, name := range slices.Sorted(maps.Keys(summary.Libraries)) {
		libraries = append(libraries, name+" "+summary.Libraries[name])
	}
	t.fact("killed for lack of memory", strings.Join(scenario.OutOfMemory, ", "))
	t.fact("the cluster was used before by", strings.Join(scenario.ClusterUsedBy, "; "))
	t.fact("RabbitMQ", scenario.Broker)
	t.fact("libraries", strings.Join(libraries, ", "))
	if scenario.History != "" {
		t.fact("history, logs and queue state", filepath.Join(dir, filepath.Dir(scenario.History)))
	}
	t.fact("kept until `stoat down`", scenario.Kept)
}

// Verdict ends the run. dir is the result folder, which lacks what a full disk could not take.
func (p *Progress) Verdict(summary *Summary, dir string) {
	p.show(func(page *terminal) {
		page.plain("")
		passed, failed := 0, 0
		var standIns []string
		for _, scenario := range summary.Scenarios {
			if scenario.Passed {
				passed++
			} else if scenario.Seconds > 0 {
				failed++
				page.line(scenario.progressStyle(), "%s: %s", scenario.outcome(), scenario.Name)
				page.fact("kept until `stoat down`", scenario.Kept)
				page.fact("run it again", scenario.Rerun)
			}
			if scenario.StandIn && scenario.Broker != "" && !slices.Contains(standIns, scenario.Broker) {
				standIns = append(standIns, scenario.Broker)
			}
		}
		if aside := len(summary.NotApplicable); aside > 0 {
			page.plain("skipped because the image's version cannot serve them: %d", aside)
		}
		page.plain("%d passed, %d failed, %d skipped", passed, failed, len(summary.Scenarios)+len(summary.NotApplicable)-passed-failed)
		verdict := fmt.Sprintf("verdict: %s, in %.0f s", summary.Verdict, summary.Seconds)
		if len(standIns) > 0 {
			verdict += fmt.Sprintf(", on stand-ins for the official images (RabbitMQ %s)", strings.Join(standIns, ", "))
		}
		page.line(styleOf(summary.Verdict).Bold(true), "%s", verdict)
		written := slices.DeleteFunc([]string{filepath.Join(dir, PageFile), filepath.Join(dir, summaryFile)}, func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
		if len(written) > 0 {
			page.plain("results: %s", strings.Join(written, ", "))
		}
	})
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

func (s *Scenario) progressStyle() lipgloss.Style {
	switch {
	case s.Passed:
		return styleOf(check.Held)
	case s.Broken():
		return styleOf(check.Violated)
	default:
		return styleOf(check.Inconclusive)
	}
}

// under adds lines that belong to the scenario above them.
func (t *terminal) under(lines string) {
	for line := range strings.SplitSeq(strings.TrimRight(lines, "\n"), "\n") {
		t.plain("  %s", strings.ReplaceAll(line, "\t", "    "))
	}
}

func (t *terminal) fact(name, value string) {
	if value != "" {
		t.plain("  %s: %s", name, value)
	}
}

// show prints lines above the live line.
func (p *Progress) show(write func(*terminal)) {
	var page terminal
	write(&page)
	p.locked(func() {
		p.live.erase()
		_, _ = io.WriteString(p.out, page.text.String())
		p.live.draw()
	})
}

func (p *Progress) whileLive(change func(*liveLine)) {
	p.locked(func() {
		if p.live != nil {
			change(p.live)
		}
	})
}

func (p *Progress) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}
