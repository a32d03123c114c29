// Package check judges a history. A verdict is a pure function of the file: it needs no broker
// and no clock, and it does not depend on how the lines of different clients interleave.
package check

import "fmt"

// Verdict is the judgement of a check or of a run. Nothing is held by default.
type Verdict int

// The verdicts.
const (
	Inconclusive Verdict = iota
	Held
	Violated
)

func (v Verdict) String() string {
	switch v {
	case Held:
		return "held"
	case Violated:
		return "violated"
	default:
		return "inconclusive"
	}
}

// MarshalText writes the verdict's word.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads the verdict's word.
func (v *Verdict) UnmarshalText(text []byte) error {
	for _, known := range []Verdict{Inconclusive, Held, Violated} {
		if known.String() == string(text) {
			*v = known
			return nil
		}
	}
	return fmt.Errorf("unknown verdict %q", text)
}

// Name names a check.
type Name string

// The checks. docs/checks.md says what each proves.
const (
	NoLoss       Name = "loss"
	NoPhantom    Name = "phantom"
	NoCorruption Name = "corruption"
	NoDuplicates Name = "duplicates"
	Order        Name = "order"
	Resync       Name = "resync"
	Liveness     Name = "liveness"
	Routing      Name = "routing"
	NoLoop       Name = "loop"
	Expectations Name = "expect"
)

// Names lists every check, in the order of a report.
func Names() []Name {
	return []Name{NoLoss, NoPhantom, NoCorruption, NoDuplicates, Order, Resync, Liveness, Routing, NoLoop, Expectations}
}
