package report

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// badge is a result as a reader sees it. Its Tone is a class of the page: good, caught, bad, unsure or quiet.
type badge struct{ Tone, Mark, Word string }

func badgeOf(verdict check.Verdict) badge {
	tone := map[check.Verdict]string{check.Held: "good", check.Violated: "bad", check.Inconclusive: "unsure"}[verdict]
	return badge{tone, markOf(verdict), verdict.String()}
}

// urgency is lower for what a reader should see first.
func (b badge) urgency() int {
	return slices.Index([]string{"bad", "unsure", "good", "caught"}, b.Tone)
}

func (s *Scenario) control() bool { return s.Expected == check.Violated }

func (s *Scenario) badge() badge {
	shown := badgeOf(check.Inconclusive)
	switch {
	case s.Broken():
		return badgeOf(check.Violated)
	case s.Passed && s.control():
		return badge{"caught", markOf(check.Held), "caught"}
	case s.Passed:
		return badgeOf(check.Held)
	case s.Seconds == 0 && s.History == "":
		shown.Word = "did not run"
	case s.control() && s.Verdict == check.Held:
		shown.Word = "not caught"
	}
	return shown
}

// card is one scenario on the page.
type card struct {
	*Scenario
	badge
	Number int
	// Why is Reason in one line, and Example is the first thing that went wrong.
	Why, Example string
	// Unread says why the history is not shown.
	Unread string
	// Disputed is set if the scenario passed, but its history gives another verdict.
	Disputed bool

	Chart    *chart
	Figures  []figure
	Checks   []checkRow
	Stories  []story
	Untold   int
	Injected []check.FaultReport
	Repeats  []check.Repeats
	Moments  []moment
	Log      logExcerpt
	Files    []link
}

type figure struct{ Value, Label string }

type link struct{ Name, Address string }

type checkRow struct {
	badge
	Rule, Tally string
}

type story struct {
	check.Story
	Check check.Name
	Tone  string
}

type moment struct{ When, Text string }

// Failing says whether the scenario keeps the run from holding.
func (c *card) Failing() bool { return c.Tone == "bad" || c.Tone == "unsure" }

func newCard(dir string, s *Scenario) *card {
	c := &card{Scenario: s, badge: s.badge(), Why: firstLine(s.Reason)}
	if s.History == "" {
		return c
	}
	r, err := readRecording(dir, s)
	if err != nil {
		c.Unread = strings.ReplaceAll(err.Error(), filepath.Join(dir, s.History), s.History)
		return c
	}
	if c.Disputed = s.Passed && r.result.Verdict != s.Verdict; c.Disputed {
		c.badge, c.Why = badgeOf(check.Inconclusive), fmt.Sprintf("the summary says %s, but the history is %s", s.Verdict, r.result.Verdict)
	}
	c.Chart, c.Injected, c.Repeats = newChart(r.timeline, r.result.Faults), r.result.Faults, r.result.Repeats
	for _, m := range measures() {
		if value, known := m.of(r); known {
			c.Figures = append(c.Figures, figure{formatMeasure(value, m.unit), m.label})
		}
	}
	c.addChecks(r.result)
	c.addMoments(r.timeline.moments)
	c.addFiles(dir, r)
	return c
}

func (c *card) addChecks(result *check.Result) {
	for _, name := range check.Names() {
		outcome := result.Checks[name]
		if outcome == nil {
			continue
		}
		var line terminal
		line.check(result, name, outcome)
		row := checkRow{badge: badgeOf(outcome.Verdict)}
		row.Rule, _ = wording(name)
		_, tally, _ := strings.Cut(ansi.Strip(line.text.String()), row.Rule)
		row.Tally = strings.TrimSpace(tally)
		switch {
		case !slices.Contains(result.Promises, name):
			row.Tone = "quiet"
			if reason, waived := result.Waived[name]; waived {
				row.Tally += ": " + reason
			}
		case outcome.Verdict == check.Violated && c.Tone == "caught":
			row.badge, row.Tally = badge{"caught", "!", "caught"}, row.Tally+", caught as it should be"
		}
		c.Checks, c.Untold = append(c.Checks, row), c.Untold+outcome.Untold
		for _, told := range outcome.Stories {
			c.Stories = append(c.Stories, story{told, name, row.Tone})
		}
	}
	// What decided the verdict comes before what was waived.
	decisive := slices.DeleteFunc(slices.Clone(c.Stories), func(s story) bool { return s.Tone == "quiet" })
	c.Stories = append(decisive, slices.DeleteFunc(c.Stories, func(s story) bool { return s.Tone != "quiet" })...)
	if len(decisive) > 0 && c.Tone == "bad" {
		first := decisive[0]
		c.Example = strings.TrimSuffix(fmt.Sprintf("%s: %s, %s", first.First, first.What, first.Fault), ", ")
	}
}

// addMoments tells the replicas that were seen together in one line.
func (c *card) addMoments(events []*history.Event) {
	const together = 50_000
	for len(events) > 0 {
		first := events[0]
		var nodes []string
		for ; len(events) > 0; events = events[1:] {
			next := events[0]
			if next != first && (first.Type == history.Leader || next.Type != first.Type || next.Queue != first.Queue ||
				inStep(next) != inStep(first) || next.T-first.T > together) {
				break
			}
			nodes = append(nodes, next.Node)
		}
		text := fmt.Sprintf("%s is led by %s", first.Queue, first.Node)
		if first.Type == history.Replica {
			state := map[bool]string{true: "in step", false: "behind"}[inStep(first)]
			text = fmt.Sprintf("%s is %s on %s, with a backlog of %s", first.Queue, state, strings.Join(nodes, ", "), commas(*cmp.Or(first.Backlog, new(0))))
		}
		c.Moments = append(c.Moments, moment{shortMicros(first.T), text})
	}
}

func (c *card) addFiles(dir string, r *recording) {
	folder := path.Dir(c.History)
	names, _ := regularFiles(filepath.Join(dir, folder)) // the history was just read from it
	for _, name := range names {
		c.Files = append(c.Files, link{name, (&url.URL{Path: "./" + path.Join(folder, name)}).String()})
	}
	c.Log = readLogs(filepath.Join(dir, folder), names, r.timeline.firstSeen, c.turningPoint(r))
}

// turningPoint is when the fault began that the first story names, or else the one that stalled confirms longest.
func (c *card) turningPoint(r *recording) int64 {
	for _, f := range c.Injected {
		if len(c.Stories) > 0 && strings.Contains(c.Stories[0].Fault, "fault "+f.ID+" (") {
			return f.At
		}
	}
	if fault := r.longestStall(); fault != nil {
		return fault.At
	}
	return 0
}

func regularFiles(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
