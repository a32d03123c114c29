package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/stoat-harness/stoat/harness/check"
)

// Print writes the conclusion for a person.
func (c *Conclusion) Print(w io.Writer) {
	var page terminal
	for _, problem := range c.Problems {
		page.plain("- %s", problem)
	}
	page.line(styleOf(c.Verdict).Bold(true), "%s: %s", c.Verdict, c.Text)
	page.plain("report: %s", c.Page)
	page.flush(w)
}

// Print writes what changed, the worst first. With all, it also gives the figures that are within noise.
func (c *Comparison) Print(w io.Writer, all bool) {
	var page terminal
	for _, v := range c.Versions {
		page.plain("%s: %s → %s", v.Name, cmp.Or(v.Old, "none"), cmp.Or(v.New, "none"))
	}
	page.gap()
	var tally []string
	for _, change := range []Change{NewViolation, NewlyFailing, WentMissing, StillUnproven, StillViolated, NoLongerApplies, Fixed, Added, Unchanged} {
		count := 0
		for _, s := range c.Scenarios {
			if s.Change == change {
				count++
				page.scenarioChange(s, all)
			}
		}
		if count > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", count, change))
		}
	}
	for _, reason := range c.Reasons {
		page.line(styleOf(check.Inconclusive), "%s %s", markOf(check.Inconclusive), reason)
	}
	if !strings.HasSuffix(page.text.String(), "\n\n") {
		page.gap()
	}
	words := map[check.Verdict]string{check.Held: "no regression", check.Violated: "regressed", check.Inconclusive: "inconclusive"}
	page.line(styleOf(c.Verdict).Bold(true), "%s: %s", words[c.Verdict], cmp.Or(strings.Join(tally, ", "), "no scenarios"))
	page.flush(w)
}

func (t *terminal) scenarioChange(s ScenarioChange, all bool) {
	shown := slices.DeleteFunc(slices.Clone(s.Measures), func(m MeasureChange) bool { return !all && m.Trend == "same" })
	if s.Change == Unchanged && len(shown) == 0 && s.Detail == "" {
		return
	}
	broker := cmp.Or(s.NewBroker, s.OldBroker)
	if s.OldBroker != "" && s.OldBroker != broker {
		broker = s.OldBroker + " → " + broker
	}
	style, mark, word := styleOf(s.Change.verdict()), markOf(s.Change.verdict()), string(s.Change)
	switch s.Change {
	case Unchanged:
		style, word = lipgloss.NewStyle(), "still passes"
	case StillViolated, NoLongerApplies:
		style, mark = lipgloss.NewStyle(), "-"
	}
	t.line(style, "%s %s: %s", mark, word, withBroker(s.Name, broker))
	if s.Detail != "" {
		t.indented(s.Detail)
	}
	for _, m := range shown {
		trend := strings.Replace(m.Trend, "same", "within noise", 1)
		t.plain("    %-20s %8s → %-8s %s", m.label, formatMeasure(m.Old, m.Unit), formatMeasure(m.New, m.Unit), trend)
	}
}
