package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
)

// overview is all that the page and the Markdown say about a result folder.
type overview struct {
	badge
	verdict check.Verdict
	// Answer answers Question in a word or two, and Because in a sentence.
	Question, Answer, Because string
	Problems                  []issue
	// Caveats limit what the verdict means.
	Caveats []string
	Figures []figure

	Summary *Summary // nil in a folder without a run
	Cards   []*card
	Counts  struct{ Failing, Held, Caught int }
	Images  []*Scenario // one for each image
	Interop *interopView
	Verify  *verifyView
}

// issue is something that keeps the verdict from being held.
type issue struct {
	badge
	Title, Broker, Why, Example, Rerun, Anchor string
}

func newOverview(dir string, s *Summary) (*overview, error) {
	interop, interopErr := readOptional[interopResults](filepath.Join(dir, interopFile))
	verification, verifyErr := readOptional[Verification](filepath.Join(dir, VerifyFile))
	if err := errors.Join(interopErr, verifyErr); err != nil {
		return nil, err
	}
	if s == nil && interop == nil && verification == nil {
		return nil, noResults(dir)
	}
	o := &overview{}
	var verdicts []check.Verdict
	if s != nil {
		verdicts = o.addRun(dir, *s)
	}
	if verification != nil {
		o.addVerification(verification)
		verdicts = append(verdicts, verification.Verdict())
	}
	slices.SortStableFunc(o.Problems, func(a, b issue) int { return a.urgency() - b.urgency() })
	o.conclude(Worst(verdicts...))
	if interop != nil {
		if o.Interop = newInteropView(interop); len(verdicts) == 0 || o.Interop.New > 0 && o.verdict != check.Violated {
			o.concludeInterop()
		}
	}
	return o, nil
}

func noResults(dir string) error {
	return fmt.Errorf("%s is not a result folder: %s, %s or %s: %w", dir, summaryFile, interopFile, VerifyFile, fs.ErrNotExist)
}

func (o *overview) addRun(dir string, s Summary) (verdicts []check.Verdict) {
	s.Judge()
	o.Summary, verdicts = &s, []check.Verdict{s.Verdict}
	if s.Reason != "" {
		o.Problems = append(o.Problems, issue{badge: badgeOf(check.Inconclusive), Title: "The run is not complete", Why: s.Reason})
	}
	for _, scenario := range s.Scenarios {
		o.Cards = append(o.Cards, newCard(dir, scenario))
	}
	slices.SortStableFunc(o.Cards, func(a, b *card) int { return a.urgency() - b.urgency() })
	confirmed, faults, notRun := 0, 0, 0
	for i, c := range o.Cards {
		c.Number, confirmed, faults = i+1, confirmed+c.Confirmed, faults+len(c.Faults)
		switch {
		case c.Tone == "good":
			o.Counts.Held++
		case c.Tone == "caught":
			o.Counts.Caught++
		case c.Word == "did not run":
			notRun++
		default:
			o.Problems = append(o.Problems, issue{c.badge, c.Name, c.Broker, c.Why, c.Example, c.Rerun, fmt.Sprint("s", c.Number)})
		}
		if c.Disputed {
			verdicts = append(verdicts, check.Inconclusive)
		}
	}
	if notRun > 0 {
		o.Problems = append(o.Problems, issue{badge: badgeOf(check.Inconclusive), Title: counted(notRun, "scenario") + " did not run", Anchor: "scenarios"})
	}
	o.Counts.Failing = len(o.Cards) - o.Counts.Held - o.Counts.Caught
	o.Figures = []figure{
		{fmt.Sprintf("%d of %d", len(o.Cards)-o.Counts.Failing, len(o.Cards)), "scenarios passed"},
		{commas(confirmed), "messages confirmed"}, {commas(faults), "faults injected"}, {wholeSeconds(s.Seconds), "run time"},
	}
	o.addCaveats()
	return verdicts
}

func wholeSeconds(seconds float64) string {
	return (time.Duration(seconds+0.5) * time.Second).String()
}

func (o *overview) addCaveats() {
	var standIns, timers []string
	shortened, images, unread := map[string]int{}, map[[3]string]bool{}, 0
	for _, c := range o.Cards {
		if image := [3]string{c.Broker, c.Image, c.Digest}; c.Image != "" && !images[image] {
			images[image], o.Images = true, append(o.Images, c.Scenario)
		}
		if c.StandIn {
			standIns = append(standIns, cmp.Or(c.Broker, c.Image))
		}
		for _, note := range c.Notes {
			if strings.Contains(note, "shortened") {
				timers, shortened[note] = append(timers, note), shortened[note]+1
			}
		}
		if c.Unread != "" {
			unread++
		}
	}
	if len(standIns) > 0 {
		o.Caveats = append(o.Caveats, fmt.Sprintf("Stand-in images: RabbitMQ %s ran from images that stoat built, not the official ones.", strings.Join(distinct(standIns), " and ")))
	}
	for _, note := range distinct(timers) {
		o.Caveats = append(o.Caveats, fmt.Sprintf("In %s, %s.", counted(shortened[note], "scenario"), note))
	}
	if n := len(o.Summary.NotApplicable); n > 0 {
		o.Caveats = append(o.Caveats, fmt.Sprintf("Left out as not applicable to the broker's version: %s.", counted(n, "scenario")))
	}
	if unread > 0 {
		o.Caveats = append(o.Caveats, fmt.Sprintf("The history of %s cannot be read, so the summary's word stands unchecked.", counted(unread, "scenario")))
	}
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func (o *overview) addVerification(verification *Verification) {
	o.Verify, o.Caveats = newVerifyView(verification), append(o.Caveats, verification.Caveats...)
	for _, cell := range o.Verify.Failing {
		o.Problems = append(o.Problems, issue{badge: badgeOf(cell.Verdict), Title: cell.Queue + " under " + cell.Fault, Why: cell.Detail, Example: cell.Advice, Anchor: "verify"})
	}
}

func (o *overview) conclude(verdict check.Verdict) {
	o.verdict, o.badge, o.Question = verdict, badgeOf(verdict), "Can we ship?"
	var facts []string
	if o.Summary != nil {
		facts = o.runFacts()
	}
	if v := o.Verify; v != nil {
		facts = append(facts, fmt.Sprintf("Your queues held in %d of %s.", len(v.Cells)-len(v.Failing), counted(len(v.Cells), "trial")))
	}
	o.Because = strings.Join(facts, " ")
	switch {
	case verdict == check.Violated:
		o.Answer = "No"
	case verdict == check.Inconclusive:
		o.Answer = "Not proven"
	case o.Summary != nil && o.Summary.Shard != "" && o.Summary.Shard != "1/1":
		o.Answer = "Shard " + o.Summary.Shard + " held"
		o.Because += " Merge all the shards with stoat report for the answer."
	default:
		o.Answer = "Yes"
	}
}

func (o *overview) runFacts() (facts []string) {
	broken := 0
	for _, c := range o.Cards {
		if c.Tone == "bad" {
			broken++
		}
	}
	say := func(n int, noun, what string) {
		if n > 0 {
			facts = append(facts, counted(n, noun)+" "+what+".")
		}
	}
	if len(o.Cards) == 0 {
		facts = append(facts, "No scenario ran.")
	}
	say(broken, "scenario", "broke a promise")
	say(o.Counts.Failing-broken, "scenario", "proved nothing")
	say(o.Counts.Held, "scenario", "held")
	say(o.Counts.Caught, "control", "got caught, as intended")
	return facts
}

// concludeInterop is for a folder with nothing else or nothing worse. Only a new difference breaks a promise.
func (o *overview) concludeInterop() {
	v := o.Interop
	o.Question = "Do messages arrive as they were sent?"
	o.Because = fmt.Sprintf("%d of %s arrived the same, %d differed and %d did not run.", v.Cases-v.Differ-v.NotRun, counted(v.Cases, "case"), v.Differ, v.NotRun)
	if v.New > 0 {
		o.verdict, o.badge, o.Answer = check.Violated, badgeOf(check.Violated), "No"
		o.Because += fmt.Sprintf(" No baseline has %s.", counted(v.New, "difference"))
		return
	}
	if v.Cases == v.NotRun {
		return
	}
	if o.verdict, o.badge, o.Answer = check.Held, badgeOf(check.Held), "Yes"; v.Differ > 0 {
		o.badge, o.Answer = badge{"unsure", "≠", "differences"}, "Not all"
	}
}
