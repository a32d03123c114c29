package await_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/await"
)

func TestUntilStopsProbingOnceTheConditionHolds(t *testing.T) {
	g, probes := NewWithT(t), 0
	g.Expect(await.Until(t.Context(), time.Minute, "three probes", func(context.Context) error {
		if probes++; probes < 3 {
			return errors.New("not yet")
		}
		return nil
	})).To(Succeed())
	g.Expect(probes).To(Equal(3))
}

func TestATimeoutNamesTheWaitAndTheLastSight(t *testing.T) {
	err := await.Until(t.Context(), 30*time.Millisecond, "a leader", func(context.Context) error { return errors.New("two followers") })
	NewWithT(t).Expect(err).To(And(MatchError(await.ErrTimeout), MatchError(ContainSubstring("a leader; last saw: two followers"))))
}

func TestAHopelessProbeOrACancelledContextIsNoTimeout(t *testing.T) {
	g, dead := NewWithT(t), errors.New("the node exited")
	err := await.Until(t.Context(), time.Minute, "a boot", func(context.Context) error { return await.Hopeless(dead) })
	g.Expect(err).To(And(MatchError(dead), Not(MatchError(await.ErrTimeout))))

	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(dead)
	err = await.Until(ctx, time.Minute, "a boot", func(context.Context) error { return errors.New("booting") })
	g.Expect(err).To(And(MatchError(dead), Not(MatchError(await.ErrTimeout))))
}
