package harness

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

func TestAHealThatTimesOutBesideAWholeClusterBreaksNoPromise(t *testing.T) {
	r := &Run{cluster: &cluster.Cluster{}, recoveryLimit: time.Minute}
	err := r.mend(t.Context(), true, func(context.Context) error { return await.ErrTimeout })
	NewWithT(t).Expect(err).To(MatchError(await.ErrTimeout))
	NewWithT(t).Expect(errors.As(err, &stuck{})).To(BeFalse())
}

func TestOnlyABrokersOwnExitIsACrash(t *testing.T) {
	g := NewWithT(t)
	g.Expect([]cluster.Exit{{Code: 0}, {Code: 1}}).To(HaveEach(Satisfy(crashed)))
	g.Expect([]cluster.Exit{{Code: 137}, {Asked: true}, {OutOfMemory: true}, {Unknown: context.Canceled}}).NotTo(ContainElement(Satisfy(crashed)))
}
