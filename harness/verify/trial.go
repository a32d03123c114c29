package verify

import (
	"context"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/system"
)

// Trial is one fault, which is one scenario with one history. The probes and the applications share it.
type Trial struct {
	// Fault is its name in --faults, and its column in the table.
	Fault  string
	Run    *harness.Run
	System *system.System
	// Victim is the node that the fault takes, and should lead every queue.
	Victim *cluster.Node
}

// Applications are a team's programs. They use the system's own virtual hosts, and the probes use copies.
type Applications interface {
	// Faults names those that only applications meet. Each is a trial without probes.
	Faults() []string
	// Join starts them, once the definitions are installed. The trial's Inject, Heal and Finish follow.
	Join(*Trial) Party
}

// Party is what one trial's applications add to it.
type Party interface {
	// Faults are injected beside the trial's own: their cut links under CutLink, and those that Applications names.
	Faults() []fault.Fault
	// Aim makes the node that a fault takes the leader of their queues.
	Aim(context.Context, *cluster.Node) error
	// Report adds cells, findings and notes after the run, from the judged history. Repeated findings and notes are dropped.
	Report(*check.Result, *report.Verification)
}
