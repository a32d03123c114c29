package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/check"
)

// A grid shows this much; the rest stays in its JSON file.
const (
	maxGridRows    = 300
	maxGridColumns = 24
)

// grid is a table whose rows and columns stand in order of first appearance.
type grid struct {
	Corner        string
	Rows, Columns []string
	// Hidden counts the entries that did not fit.
	Hidden int
	cells  map[[2]string]badge
}

// Cell is empty for a pair that was not tried.
func (g *grid) Cell(row, column string) badge { return g.cells[[2]string{row, column}] }

func (g *grid) set(row, column string, cell badge) {
	newRow, newColumn := !slices.Contains(g.Rows, row), !slices.Contains(g.Columns, column)
	if newRow && len(g.Rows) == maxGridRows || newColumn && len(g.Columns) == maxGridColumns {
		g.Hidden++
		return
	}
	if newRow {
		g.Rows = append(g.Rows, row)
	}
	if newColumn {
		g.Columns = append(g.Columns, column)
	}
	g.cells[[2]string{row, column}] = cell
}

// interopCell is one case, sent by one client to another.
type interopCell struct {
	From, To, Case, Result string
	Sent, Received         anyValue
	// By is who made the difference, and New marks one that is in no baseline.
	By  []string
	New bool
}

// anyValue is a JSON string's text, or any other value as it was written.
type anyValue string

func (v *anyValue) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(v))
	}
	*v = anyValue(text)
	return nil
}

// Tone is the class of the cell's result.
func (c interopCell) Tone() string {
	if c.New {
		return "bad"
	}
	return cmp.Or(map[string]string{"same": "good", "crashed": "bad", "unsendable": "quiet", "not run": "quiet"}[c.Result], "unsure")
}

type interopResults struct {
	Cells []interopCell
	New   []json.RawMessage
}

// interopView is interop.json on the page.
type interopView struct {
	grid
	Pairs                      []*interopPair
	Cases, Differ, NotRun, New int
}

// interopPair holds the cases between two clients that did not arrive the same.
type interopPair struct {
	From, To  string
	Cases     int
	Differing []interopCell
}

func newInteropView(results *interopResults) *interopView {
	v := &interopView{Corner: "from ↓ to →", cells: map[[2]string]badge{}, Cases: len(results.Cells), New: len(results.New)}
	pairs := map[[2]string]*interopPair{}
	for _, cell := range results.Cells {
		key := [2]string{cell.From, cell.To}
		if pairs[key] == nil {
			pairs[key] = &interopPair{From: cell.From, To: cell.To}
			v.Pairs = append(v.Pairs, pairs[key])
		}
		pair := pairs[key]
		if pair.Cases++; cell.Result == "same" {
			continue
		}
		if pair.Differing = append(pair.Differing, cell); cell.Result == "not run" {
			v.NotRun++
		} else {
			v.Differ++
		}
	}
	for _, pair := range v.Pairs {
		v.set(pair.From, pair.To, pair.badge())
	}
	v.Pairs = slices.DeleteFunc(v.Pairs, func(p *interopPair) bool { return len(p.Differing) == 0 })
	return v
}

func (p *interopPair) badge() badge {
	cell, counts := badge{Tone: "good", Mark: fmt.Sprintf("%d of %d same", p.Cases-len(p.Differing), p.Cases)}, map[string]int{}
	var words []string
	for _, c := range p.Differing {
		if counts[c.Result]++; counts[c.Result] == 1 {
			words = append(words, c.Result)
		}
		if cell.Tone != "bad" && (cell.Tone == "good" || c.Tone() != "quiet") {
			cell.Tone = c.Tone()
		}
	}
	slices.Sort(words)
	for i, result := range words {
		words[i] = fmt.Sprintf("%d %s", counts[result], result)
	}
	cell.Word = strings.Join(words, ", ")
	return cell
}

// verifyView is verify.json on the page.
type verifyView struct {
	*Verification
	grid
	// Failing has the cells that did not hold, the violated first.
	Failing []VerifyCell
	Advice  []*advice
}

// advice is given once, with all the cells that it is for.
type advice struct {
	Text  string
	Cells []string
}

func newVerifyView(verification *Verification) *verifyView {
	v := &verifyView{Verification: verification, Corner: "queue ↓ fault →", cells: map[[2]string]badge{}}
	given := map[string]*advice{}
	for _, cell := range verification.Cells {
		shown := badgeOf(cell.Verdict)
		shown.Mark, shown.Word = shown.Mark+" "+shown.Word, cell.Detail
		// Of two cells for one pair, the worse stands.
		if earlier := v.Cell(cell.Queue, cell.Fault).Tone; earlier == "" || earlier == "good" || cell.Verdict == check.Violated {
			v.set(cell.Queue, cell.Fault, shown)
		}
		if cell.Verdict != check.Held {
			v.Failing = append(v.Failing, cell)
		}
		if cell.Advice == "" {
			continue
		}
		if given[cell.Advice] == nil {
			given[cell.Advice] = &advice{Text: cell.Advice}
			v.Advice = append(v.Advice, given[cell.Advice])
		}
		given[cell.Advice].Cells = append(given[cell.Advice].Cells, cell.Queue+" under "+cell.Fault)
	}
	slices.SortStableFunc(v.Failing, func(a, b VerifyCell) int { return cmp.Compare(b.Verdict, a.Verdict) })
	return v
}
