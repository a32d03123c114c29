package check

import "cmp"

// expect counts the scenario's own expectations that were not met.
func (l *ledger) expect() *Outcome {
	if len(l.expectations) == 0 {
		return nil
	}
	o := &Outcome{Judged: len(l.expectations)}
	for _, expected := range l.expectations {
		if !*expected.Met {
			o.add(expected.What, cmp.Or(expected.Evidence, "not met"), "")
		}
	}
	return o.conclude()
}
