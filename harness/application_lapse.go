package harness

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

// weighLapses tells of the missing messages that a TTL or a length limit excuses. Where
// the same run gave them another way to go missing, the limit may be hiding a loss.
func (a *Applications) weighLapses() {
	lapsed := a.recorder.Lapsed()
	for _, q := range a.outcome.Queues {
		if lapsed[q.ID] == 0 {
			continue
		}
		if cause := a.otherCauseOfLoss(q); cause != "" {
			a.doubt("%d messages never came out of %s, and its TTL or length limit cannot be told from a loss through %s", lapsed[q.ID], q.ID, cause)
		} else {
			a.note("%d messages never came out of %s, which its TTL or length limit explains: they count as kept", lapsed[q.ID], q.ID)
		}
	}
}

func (a *Applications) otherCauseOfLoss(q recorder.Queue) string {
	for _, habit := range a.outcome.Habits {
		if (habit.Habit == recorder.NoConfirms || habit.Habit == recorder.TransientMessages) && habit.Cost > 0 && slices.Contains(habit.Queues, q.ID) {
			return string(habit.Habit)
		}
	}
	switch {
	case a.run.met("wipe") && q.Settings.Replicas == 1:
		return "the wiped disk"
	case a.run.met("power-cut") && q.Settings.Type != topology.Quorum:
		return "the power cut"
	case a.run.met("partition") && q.Settings.Mirrored:
		return "the partition"
	}
	return ""
}
