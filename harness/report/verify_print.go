package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// A terminal gets so many of the findings and of the cells that share some advice. The page has all.
const (
	printedFindings = 20
	printedCells    = 6
)

// Print writes the table, what to change, the findings and the notes for a person.
func (v *Verification) Print(w io.Writer) {
	var page terminal
	page.plain("")
	page.table(v.Cells)
	heading := func(text string, lines int) {
		if lines > 0 {
			page.gap()
			page.line(lipgloss.NewStyle().Bold(true), "%s", text)
		}
	}
	given := newVerifyView(v).Advice
	heading("what to change", len(given))
	for _, advice := range given {
		cells := strings.Join(advice.Cells[:min(len(advice.Cells), printedCells)], ", ")
		if more := len(advice.Cells) - printedCells; more > 0 {
			cells += fmt.Sprintf(" and %d more", more)
		}
		page.plain("- %s", cells)
		page.indented(advice.Text)
	}
	heading("findings", len(v.Findings))
	for _, f := range v.Findings[:min(len(v.Findings), printedFindings)] {
		page.plain("- %s: %s: %s", f.Severity, f.Subject, f.Text)
		if f.Advice != "" {
			page.indented(f.Advice)
		}
	}
	if more := len(v.Findings) - printedFindings; more > 0 {
		page.plain("- and %d more in %s", more, PageFile)
	}
	heading("notes", len(v.Notes))
	for _, note := range v.Notes {
		page.plain("- %s", note)
	}
	page.flush(w)
}

func (t *terminal) table(cells []VerifyCell) {
	if len(cells) == 0 {
		return
	}
	var queues, faults []string
	texts, byQueue := map[[2]string]string{}, map[string][]VerifyCell{}
	first, widths := 0, map[string]int{}
	for _, cell := range cells {
		if byQueue[cell.Queue] == nil {
			queues = append(queues, cell.Queue)
		}
		if !slices.Contains(faults, cell.Fault) {
			faults = append(faults, cell.Fault)
		}
		text := markOf(cell.Verdict) + " " + cell.Detail
		byQueue[cell.Queue], texts[[2]string{cell.Queue, cell.Fault}] = append(byQueue[cell.Queue], cell), text
		first, widths[cell.Fault] = max(first, lipgloss.Width(cell.Queue)), max(widths[cell.Fault], lipgloss.Width(text), len(cell.Fault))
	}
	row := func(head string, text func(fault string) string) string {
		var line strings.Builder
		fmt.Fprintf(&line, "%-*s", max(first, len("queue")), head)
		for _, fault := range faults {
			fmt.Fprintf(&line, "  %-*s", widths[fault], text(fault))
		}
		return strings.TrimRight(line.String(), " ")
	}
	t.line(lipgloss.NewStyle().Bold(true), "%s", row("queue", func(fault string) string { return fault }))
	for _, queue := range queues {
		verdict := (&Verification{Cells: byQueue[queue]}).Verdict()
		t.line(styleOf(verdict), "%s", row(queue, func(fault string) string { return texts[[2]string{queue, fault}] }))
	}
}
