package report

import (
	"path/filepath"

	"github.com/stoat-harness/stoat/harness/check"
)

// Verification is verify.json: what each fault did to each of a user's own queues. Fill it in,
// call Save, and then Render, with the run's Summary or with nil. All text is plain, not markup.
type Verification struct {
	// Subject is what was verified, such as the name of a definitions file.
	Subject string `json:"subject,omitzero"`
	// Cells make the table. Queues are its rows and faults its columns, each in order of first
	// appearance. A pair without a cell shows as not tried, and takes no part in the verdict.
	Cells []VerifyCell `json:"cells"`
	// Findings are what does not belong to one cell, such as a client's habit. They take no part in the verdict.
	Findings []Finding `json:"findings,omitzero"`
	// Notes say what was left out or changed for the test.
	Notes []string `json:"notes,omitzero"`
	// Caveats limit what the verdict means, and stand beside it in the report.
	Caveats []string `json:"caveats,omitzero"`
}

// VerifyCell is one queue under one fault.
type VerifyCell struct {
	Queue   string        `json:"queue"`
	Fault   string        `json:"fault"`
	Verdict check.Verdict `json:"verdict"`
	// Detail is a few words for the cell itself, such as "lost 120 of 3,000".
	Detail string `json:"detail,omitzero"`
	// Advice says what to change. It is listed under the table, once for all the cells that share it.
	Advice string `json:"advice,omitzero"`
}

// Finding is a risk that was noticed.
type Finding struct {
	// Severity is a word such as "error" or "warning".
	Severity string `json:"severity,omitzero"`
	// Subject is the queue, policy or application that it is about.
	Subject string `json:"subject,omitzero"`
	Text    string `json:"text"`
	Advice  string `json:"advice,omitzero"`
}

// Verdict is violated if any cell is, and held only if there are cells and all held.
func (v *Verification) Verdict() check.Verdict {
	verdicts := make([]check.Verdict, len(v.Cells))
	for i, cell := range v.Cells {
		verdicts[i] = cell.Verdict
	}
	return Worst(verdicts...)
}

// Save writes dir/verify.json.
func (v *Verification) Save(dir string) error {
	return writeJSON(filepath.Join(dir, VerifyFile), v)
}

// Worst is violated if any verdict is, and held only if there are some and all held.
func Worst(verdicts ...check.Verdict) check.Verdict {
	allHeld := len(verdicts) > 0
	for _, verdict := range verdicts {
		if verdict == check.Violated {
			return verdict
		}
		allHeld = allHeld && verdict == check.Held
	}
	if allHeld {
		return check.Held
	}
	return check.Inconclusive
}
