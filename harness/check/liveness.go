package check

import (
	"cmp"

	"github.com/stoat-harness/stoat/harness/history"
)

// progress is one look at whether something got going again.
type progress struct {
	*history.Event
	at instant
}

// liveness counts what did not get going again within its bound. A standstill stays counted
// though the same thing moved later, since that took the harness's help.
func (l *ledger) liveness() *Outcome {
	if len(l.progress) == 0 {
		return nil
	}
	o := &Outcome{}
	counted := map[string]bool{}
	for _, seen := range l.progress {
		id := seen.Kind + " " + seen.Target
		if _, judged := counted[id]; !judged {
			o.Judged++
			counted[id] = false
		}
		if *seen.Met || seen.Reason != "" || counted[id] {
			continue
		}
		counted[id] = true
		fault := ""
		if len(o.Stories) < maxStories {
			fault = l.faultAround(seen.at, seen.at, false)
		}
		o.add(id, cmp.Or(seen.Evidence, "no progress"), fault)
	}
	return o.conclude()
}
