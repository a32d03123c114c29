package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// usualSeconds is the guess for a scenario when nothing has run yet.
const usualSeconds = 25

// leastRoom is how many free columns make it worth showing what the scenario waits for.
const leastRoom = 12

// Status is what the current scenario is at.
type Status struct {
	Faults    []string
	Confirmed int
	Waiting   string
}

// liveLine is the last line of a terminal, which is drawn again as the run goes.
type liveLine struct {
	terminal *os.File
	drawn    bool

	// place is empty between scenarios.
	place, name string
	status      Status
	// The current scenario should end at due, and those after it should take rest.
	due  time.Time
	rest time.Duration
}

// newLiveLine is nil where only plain lines are wanted.
func newLiveLine(out io.Writer) *liveLine {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(file.Fd()) || os.Getenv("CI") != "" || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &liveLine{terminal: file}
}

func (l *liveLine) erase() {
	if l != nil && l.drawn {
		l.drawn = false
		fmt.Fprint(l.terminal, "\r"+ansi.EraseEntireLine)
	}
}

func (l *liveLine) draw() {
	if l == nil || l.place == "" {
		return
	}
	width, _, err := term.GetSize(l.terminal.Fd())
	if err != nil || width == 0 {
		width = 80
	}
	l.drawn = true
	fmt.Fprint(l.terminal, "\r"+l.text(width-1)+ansi.EraseLineRight) // a line that wrapped could not be erased
}

func (l *liveLine) text(width int) string {
	left := (max(time.Until(l.due), time.Second) + l.rest).Round(time.Second)
	facts := []string{commas(l.status.Confirmed) + " confirmed", "about " + left.String() + " left"}
	if len(l.status.Faults) > 0 {
		facts = append([]string{"fault: " + strings.Join(l.status.Faults, ", ")}, facts...)
	}
	plain := func(text string) string { return strings.Join(strings.Fields(ansi.Strip(text)), " ") }
	tail := " · " + plain(strings.Join(facts, " · "))
	line := ansi.Truncate(plain(l.place+" "+l.name), max(width-ansi.StringWidth(tail), len(l.place)), "…") + tail
	if l.status.Waiting != "" && ansi.StringWidth(line)+leastRoom < width {
		line += " · " + plain(l.status.Waiting)
	}
	return ansi.Truncate(line, width, "…")
}

// estimate guesses each scenario's time from its last run, or else from the mean of those that have run.
func estimate(scenarios []*Scenario, known map[string]float64) (total time.Duration) {
	mean := float64(usualSeconds)
	if len(known) > 0 {
		mean = 0
		for _, seconds := range known {
			mean += seconds / float64(len(known))
		}
	}
	for _, scenario := range scenarios {
		seconds, ran := known[scenario.Name]
		if !ran {
			seconds = mean
		}
		total += time.Duration(seconds * float64(time.Second))
	}
	return total
}
