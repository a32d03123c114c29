package interop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/google/renameio/v2"
)

// File is the result's name in its folder.
const File = "interop.json"

// shownFindings is how many of each kind the terminal gets. The file has all.
const shownFindings = 20

func jsonLines[T any](items []T) (lines [][]byte) {
	for _, item := range items {
		line, _ := json.Marshal(item) // strings always encode
		lines = append(lines, line)
	}
	return lines
}

func jsonList(lines [][]byte) []byte {
	if len(lines) == 0 {
		return []byte("[]")
	}
	return fmt.Appendf(nil, "[\n%s\n]", bytes.Join(lines, []byte(",\n")))
}

// Save writes the whole file or none. "cells" are between clients, and "reference" from and to the reference.
func (m *Matrix) Save(path string) error {
	var cells, reference []Cell
	for _, cell := range m.Cells {
		if cell.From == Reference || cell.To == Reference {
			reference = append(reference, cell)
		} else {
			cells = append(cells, cell)
		}
	}
	content := fmt.Appendf(nil, "{\"seconds\":%g,\"clients\":%s,\"new\":%s,\"gone\":%s,\"cells\":%s,\"reference\":%s}\n", m.Seconds,
		jsonList(jsonLines(m.Parties)), jsonList(jsonLines(m.New())), jsonList(jsonLines(m.Gone)), jsonList(jsonLines(cells)), jsonList(jsonLines(reference)))
	return renameio.WriteFile(path, content, 0o644)
}

func (f *Finding) String() string {
	outcome := string(f.Result)
	if f.Result == Changed {
		outcome = "as " + notation(f.Got)
	} else if f.Reason != "" {
		outcome += fmt.Sprintf(" (%q)", f.Reason)
	}
	client := f.Client
	if client == Reference {
		client = "the broker"
	}
	return fmt.Sprintf("%s %s the %s %s %s", client, f.Does, f.Where, notation(f.Given), outcome)
}

// Standing says which library a client runs on, and what it was compared with.
func (p Party) Standing() string {
	library := fmt.Sprintf("%s %s", p.Library, p.Version)
	switch p.Baseline {
	case p.Version:
		return cmp.Or(strings.TrimSpace(library), "not run: "+p.NotRun)
	case "":
		return library + " has no baseline, so each of its differences is new"
	}
	return fmt.Sprintf("%s has no baseline: compared with that of %s", library, p.Baseline)
}

// Print writes the grid, and what differs from the baselines.
func (m *Matrix) Print(out io.Writer) {
	counts := map[[2]string]map[Result]int{}
	for _, cell := range m.Cells {
		pair := [2]string{cell.From, cell.To}
		if counts[pair] == nil {
			counts[pair] = map[Result]int{}
		}
		counts[pair][cell.Result]++
	}
	fmt.Fprintf(out, "%d cases in %.1f s: same/changed/unsendable/crashed\n\n", m.Cases, m.Seconds)
	grid := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(grid, "from ↓ to →")
	for _, to := range m.Parties {
		fmt.Fprint(grid, "\t", to.Name)
	}
	for _, from := range m.Parties {
		fmt.Fprint(grid, "\n", from.Name)
		for _, to := range m.Parties {
			if n := counts[[2]string{from.Name, to.Name}]; n[NotRun] > 0 {
				fmt.Fprint(grid, "\t", NotRun)
			} else {
				fmt.Fprintf(grid, "\t%d/%d/%d/%d", n[Same], n[Changed], n[Unsendable], n[Crashed])
			}
		}
	}
	fmt.Fprint(grid, "\n\n")
	for _, party := range m.Parties {
		fmt.Fprintf(grid, "%s\t%s\n", party.Name, party.Standing())
	}
	_ = grid.Flush() // a terminal that is gone needs no message
	fmt.Fprintln(out)
	printFindings(out, "gone", m.Gone)
	fresh := m.New()
	printFindings(out, "new ", fresh)
	mark := "✓"
	if len(fresh) > 0 {
		mark = "✗"
	}
	fmt.Fprintf(out, "%s differences: %d new, %d known, %d gone\n", mark, len(fresh), len(m.Findings)-len(fresh), len(m.Gone))
}

func printFindings(out io.Writer, kind string, findings []*Finding) {
	for _, finding := range findings[:min(len(findings), shownFindings)] {
		fmt.Fprintf(out, "%s  %s\n", kind, finding)
	}
	if rest := len(findings) - shownFindings; rest > 0 {
		fmt.Fprintf(out, "%s  and %d more in %s\n", kind, rest, File)
	}
}
