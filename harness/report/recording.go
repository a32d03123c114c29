package report

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/check"
)

// recording is what a scenario's history shows when it is read again.
type recording struct {
	result   *check.Result
	timeline *timeline
	costs    budget.Costs
}

func readRecording(dir string, s *Scenario) (*recording, error) {
	path, err := s.historyIn(dir)
	if err != nil {
		return nil, err
	}
	result, err := check.File(path)
	if err != nil {
		return nil, err
	}
	timeline, err := readTimeline(path)
	if err != nil {
		return nil, err
	}
	costs, err := budget.MeasureJudged(path, result, true)
	return &recording{result, timeline, costs}, err
}

// historyIn refuses a path that leaves the result folder, since a summary may come from anywhere.
func (s *Scenario) historyIn(dir string) (string, error) {
	switch {
	case s.History == "":
		return "", errors.New("the scenario has no history")
	case !filepath.IsLocal(s.History):
		return "", fmt.Errorf("the history %q is outside the result folder", s.History)
	}
	return filepath.Join(dir, s.History), nil
}

// violations are the promised checks that were violated.
func (r *recording) violations() (names []check.Name) {
	for _, name := range r.result.Promises {
		if outcome := r.result.Checks[name]; outcome != nil && outcome.Verdict == check.Violated {
			names = append(names, name)
		}
	}
	return names
}

// longestStall is the fault under which confirms stopped for longest, or nil.
func (r *recording) longestStall() (worst *check.FaultReport) {
	for i, f := range r.result.Faults {
		if f.Confirms != nil && (worst == nil || f.Confirms.Stall > worst.Confirms.Stall) {
			worst = &r.result.Faults[i]
		}
	}
	return worst
}

// brokerSeries is "4.2" for the broker 4.2.5.
func (s *Scenario) brokerSeries() string {
	parts := strings.SplitN(s.Broker, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

// shorten keeps at most limit characters, and shows that it cut.
func shorten(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// counted writes "1 fault" or "1,200 faults".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return commas(n) + " " + noun
}
