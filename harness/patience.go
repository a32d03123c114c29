package harness

import (
	"context"
	"errors"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// The bounds of check.Liveness.
const (
	// standstillLimit is how long a healed cluster may leave a client waiting for deliveries or confirms
	// that are due. A channel takes up to 10 s to notice by itself that a quorum queue's leader has moved.
	standstillLimit = 15 * time.Second
	// electionLimit is how long a queue in a healthy cluster may be without a leader.
	electionLimit = 30 * time.Second
	// recoveryLimit is how long a heal may take to give a healthy cluster, from the last launch of a node.
	recoveryLimit = time.Minute
)

// A bound is spent in beats: a rest, then a trivial question to each node. A beat counts for no more
// than it takes on a machine with CPU to spare, so a busy machine stretches a bound up to four times.
const (
	beatRest    = time.Second
	beatWorth   = 1250 * time.Millisecond
	answerLimit = 4 * time.Second
)

var errOutOfPatience = errors.New("the bound ran out")

// patiently runs a wait, and ends it once a count has stood still for the length of a bound.
// Then it returns true, with what the wait had to say.
func (r *Run) patiently(ctx context.Context, bound time.Duration, count func() int, wait func(context.Context) error) (ranOut bool, err error) {
	return patientlyBy(ctx, r.beat, bound, count, wait)
}

func patientlyBy(ctx context.Context, beat func(context.Context) (time.Duration, bool), bound time.Duration, count func() int, wait func(context.Context) error) (ranOut bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if outwait(bound, count, func() (time.Duration, bool) { return beat(ctx) }) {
			cancel(errOutOfPatience)
		}
	}()
	err = wait(ctx)
	return err != nil && errors.Is(context.Cause(ctx), errOutOfPatience), err
}

// outwait is true once the count has not moved for a bound, and false if the beats end first.
func outwait(bound time.Duration, count func() int, beat func() (took time.Duration, more bool)) bool {
	for last, left := count(), bound; left > 0; {
		took, more := beat()
		if !more {
			return false
		}
		left -= min(took, beatWorth)
		if now := count(); now != last {
			last, left = now, bound
		}
	}
	return true
}

func (r *Run) beat(ctx context.Context) (took time.Duration, more bool) {
	began := time.Now()
	select {
	case <-ctx.Done():
		return 0, false
	case <-time.After(beatRest):
	}
	asking, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	_ = cluster.Each(asking, r.cluster.Up(), func(node *cluster.Node, ctx context.Context) error {
		_ = node.Eval(ctx, nil, "ok") // only the time matters: a node that is booting refuses
		return nil
	})
	return time.Since(began), ctx.Err() == nil
}

// healingBeat counts for a third while a node is booting. A boot is bound by CPU, and a starved node
// refuses a question just as quickly as any other.
func (r *Run) healingBeat(ctx context.Context) (took time.Duration, more bool) {
	if took, more = r.beat(ctx); more && cluster.Each(ctx, r.cluster.Up(), (*cluster.Node).Greets) != nil {
		took = min(took, beatWorth) / 3
	}
	return took, more
}

// neverMoves is the count for a bound that nothing renews.
func neverMoves() int { return 0 }
