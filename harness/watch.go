package harness

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// watch ends the scenario when something dies unasked, and shows that a long one is alive.
func (r *Run) watch() {
	look, tell := time.Tick(100*time.Millisecond), time.Tick(10*time.Second)
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-look:
			if err := r.mishap(); err != nil {
				r.abort(err)
			}
		case <-tell:
			var waiting string
			r.locked(func() { waiting = r.waiting })
			r.step(fmt.Sprintf("… %s (%s confirms so far)", waiting, humanize.Comma(int64(r.tally.confirmCount()))))
		}
	}
}

// mishap is something that no fault asked for, after which the history proves nothing.
func (r *Run) mishap() error {
	for _, node := range r.cluster.Nodes {
		for _, exit := range node.Exits() {
			if exit.OutOfMemory {
				return fmt.Errorf("%s was killed for lack of memory", node)
			}
			if !exit.Asked {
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
