// Package report shows results to people and to CI: on a terminal, as HTML, as JUnit and as a summary.
package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness/check"
)

// Checks prints a result: a line for each check, the faults, the legal repeats, the story of
// each violation, and the verdict with its reasons. It uses colour only on a terminal.
func Checks(w io.Writer, r *check.Result) {
	var page terminal
	for _, name := range check.Names() {
		if outcome := r.Checks[name]; outcome != nil {
			page.check(r, name, outcome)
		}
	}
	for _, fault := range r.Faults {
		page.fault(fault)
	}
	page.repeats(r)
	for _, name := range check.Names() {
		if outcome := r.Checks[name]; outcome != nil {
			page.stories(name, outcome)
		}
	}
	page.verdict(r)
	page.flush(w)
}

// Explanations prints the life of each message that the result explains, and then the verdict.
func Explanations(w io.Writer, r *check.Result) {
	var page terminal
	for _, e := range r.Explained {
		page.gap()
		page.line(lipgloss.NewStyle().Bold(true), "message %s", e.ID)
		page.indented(e.Life...)
		for _, name := range check.Names() {
			for _, what := range e.Violations[name] {
				page.line(styleOf(check.Violated), "%s %s: %s", markOf(check.Violated), name, what)
			}
		}
		if e.Fault != "" {
			page.indented(e.Fault)
		}
		if len(e.Violations) == 0 {
			page.indented("no check counts this message")
		}
	}
	page.verdict(r)
	page.flush(w)
}

// terminal collects styled lines.
type terminal struct{ text strings.Builder }

// line spells out control characters, so that an id or a name cannot drive the terminal.
func (t *terminal) line(style lipgloss.Style, format string, values ...any) {
	var safe strings.Builder
	for _, r := range fmt.Sprintf(format, values...) {
		if unicode.IsControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	t.text.WriteString(style.Render(safe.String()) + "\n")
}

func (t *terminal) plain(format string, values ...any) {
	t.line(lipgloss.NewStyle(), format, values...)
}

func (t *terminal) indented(lines ...string) {
	for _, line := range lines {
		t.plain("    %s", line)
	}
}

func (t *terminal) gap() {
	if t.text.Len() > 0 {
		t.text.WriteByte('\n')
	}
}

func (t *terminal) flush(w io.Writer) { _, _ = lipgloss.Fprint(w, t.text.String()) }

func styleOf(verdict check.Verdict) lipgloss.Style {
	switch verdict {
	case check.Held:
		return lipgloss.NewStyle().Foreground(lipgloss.Green)
	case check.Violated:
		return lipgloss.NewStyle().Foreground(lipgloss.Red)
	default:
		return lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	}
}

func markOf(verdict check.Verdict) string {
	switch verdict {
	case check.Held:
		return "✓"
	case check.Violated:
		return "✗"
	default:
		return "?"
	}
}

func commas(n int) string { return humanize.Comma(int64(n)) }

// wording gives a check's rule, and what its count is out of.
func wording(name check.Name) (rule, cases string) {
	switch name {
	case check.NoLoss:
		return "no loss", "confirmed"
	case check.NoPhantom:
		return "no phantom", "delivered"
	case check.NoCorruption:
		return "no corruption", "compared"
	case check.NoDuplicates:
		return "no duplicates", "delivered"
	case check.Resync:
		return "resync", "replicated queues behind"
	case check.Liveness:
		return "liveness", "stood still"
	case check.Routing:
		return "routing", "returned"
	case check.NoLoop:
		return "no loop", "with a cause"
	case check.Expectations:
		return "expect", "unmet"
	default:
		return string(name), "judged"
	}
}

func (t *terminal) check(r *check.Result, name check.Name, outcome *check.Outcome) {
	rule, cases := wording(name)
	total, style := outcome.Judged, styleOf(outcome.Verdict)
	if name == check.NoLoss {
		total = r.Confirmed
		if r.Assumed > 0 {
			cases += fmt.Sprintf(" (%s only assumed)", commas(r.Assumed))
		}
		if r.Excused > 0 {
			cases += fmt.Sprintf("; %s excused by a TTL or a length limit", commas(r.Excused))
		}
	}
	if _, waived := r.Waived[name]; waived {
		cases, style = cases+" (waived)", style.Faint(true)
	} else if !slices.Contains(r.Promises, name) {
		cases, style = cases+" (not promised)", style.Faint(true)
	}
	t.line(style, "%s %-15s %s of %s %s", markOf(outcome.Verdict), rule, commas(outcome.Count), commas(total), cases)
}

func (t *terminal) repeats(r *check.Result) {
	if len(r.Repeats) == 0 {
		return
	}
	t.gap()
	t.plain("legal repeats")
	for _, repeats := range r.Repeats {
		const examples = 3
		ids := strings.Join(repeats.IDs[:min(examples, len(repeats.IDs))], ", ")
		if repeats.Messages > examples {
			ids += fmt.Sprintf(" and %s more", commas(repeats.Messages-examples))
		}
		t.plain("    %s because %s: %s", commas(repeats.Deliveries), repeats.Cause, ids)
	}
}

func (t *terminal) stories(name check.Name, outcome *check.Outcome) {
	const lives = 3 // later stories are usually more of the same
	for i, story := range outcome.Stories {
		if i <= lives {
			t.gap()
		}
		subject := story.First
		if story.Count > 1 {
			subject = fmt.Sprintf("%s to %s (%s messages); %s", story.First, story.Last, commas(story.Count), story.First)
		}
		t.line(styleOf(outcome.Verdict), "%s %s: %s: %s", markOf(outcome.Verdict), name, subject, story.What)
		if i < lives {
			t.indented(story.Life...)
		}
		if story.Fault != "" {
			t.indented(story.Fault)
		}
	}
	if outcome.Untold > 0 {
		t.plain("  and %s more; `stoat check FILE --explain ID` tells any message's story", commas(outcome.Untold))
	}
}

func (t *terminal) verdict(r *check.Result) {
	t.gap()
	t.line(styleOf(r.Verdict).Bold(true), "%s: %s", r.Verdict, r.Scenario)
	for _, reason := range r.Reasons {
		t.line(styleOf(check.Inconclusive), "  %s %s", markOf(check.Inconclusive), reason)
	}
	for _, name := range check.Names() {
		if reason, waived := r.Waived[name]; waived {
			t.plain("  waived %s: %s", name, reason)
		}
	}
	for _, note := range r.Notes {
		t.plain("  note: %s", note)
	}
}
