package harness

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

// watch ends the scenario when something dies unasked, and shows that a long one is alive.
func (r *Run) watch() {
	look, tell := time.Tick(100*time.Millisecond), time.Tick(10*time.Second)
	var status report.Status
	var live bool
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-look:
			if err := r.mishap(); err != nil {
				r.abort(err)
			}
			var recording *recorder.Recorder
			r.locked(func() { status, recording = r.status, r.recording })
			status.Confirmed = r.tally.confirmCount() + recording.Confirmed()
			live = r.suite.progress.Status(status)
		case <-tell:
			if !live {
				r.step(fmt.Sprintf("… %s (%s confirms so far)", cmp.Or(status.Waiting, "in the scenario's own code"), humanize.Comma(int64(status.Confirmed))))
			}
		}
	}
}

// mishap is something that no fault asked for, after which the history proves nothing.
func (r *Run) mishap() error {
	for _, node := range r.cluster.Nodes {
		for _, exit := range node.Exits() {
			if exit.Unknown != nil {
				return fmt.Errorf("the Docker engine lost sight of %s: %w", node, exit.Unknown)
			}
			if exit.OutOfMemory {
				return fmt.Errorf("%s was killed for lack of memory", node)
			}
			if !exit.Asked && (!r.mending.Load() || !crashed(exit)) {
				return fmt.Errorf("%s died unasked, with exit code %d", node, exit.Code)
			}
		}
	}
	for _, client := range r.allClients() {
		if err := client.Process().Err(); err != nil {
			return err
		}
	}
	if err := r.history.Err(); err != nil {
		return fmt.Errorf("writing the history: %w", err)
	}
	return r.tally.err()
}
