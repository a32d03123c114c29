package harness

import (
	"context"
	"fmt"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/fault"
)

// ExpectNoEvidence tests faults' probes without injecting anything. Each is asked twice with traffic
// between, since the first answer may only take a baseline, and must find nothing both times.
func (r *Run) ExpectNoEvidence(faults ...fault.Fault) {
	ginkgo.GinkgoHelper()
	stage := r.newStage()
	for _, moment := range []string{"at first", "after more traffic"} {
		for _, f := range faults {
			r.act("probing "+f.Kind, func(ctx context.Context) error {
				err := f.ProveAbsent(ctx, stage)
				r.Expect(fmt.Sprintf("%s %s has no evidence %s", f.Kind, f.Target, moment), err == nil, err)
				return nil
			})
		}
		r.AwaitConfirms(3000)
	}
}

// ExpectUnsettled expects a client that has been killed or frozen to have had messages at stake.
func (c *Client) ExpectUnsettled() {
	name := c.Process().Name()
	unsettled := c.run.tally.unsettled(name)
	c.run.Expect(name+" has messages unsettled", unsettled > 0, unsettled)
}
