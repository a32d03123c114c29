package plan

import (
	"errors"

	"github.com/stoat-harness/stoat/harness/fault"
)

// checkPromise refuses a fault that the set-up does not claim to survive, or that cannot be applied to it.
func (p Plan) checkPromise(a aimed) error {
	lone := p.Nodes == 1
	switch {
	case a.has(fault.NeedsPeers) && lone:
		return errors.New("it needs three nodes")
	case a.has(fault.NeedsOwnDisks) && !p.OwnDisks:
		return errors.New(`it needs "own_disks": true`)
	case a.has(fault.Splits) && !p.ShortTicks:
		return errors.New(`it needs "short_ticks": true, or the nodes take a minute to notice`)
	case a.has(fault.Stalls) && p.Mnesia() && p.ShortTicks:
		return errors.New("with short ticks it can split Mnesia without a pause, which pause_minority does not claim to mend")
	case a.has(fault.Resets) && p.Mnesia():
		return errors.New("it splits Mnesia without a pause, which pause_minority does not claim to mend")
	case a.On == All && a.has(fault.Boots) && p.Mnesia() && (a.has(fault.Abrupt) || p.ShortTicks):
		return errors.New("under Mnesia a whole cluster comes back only in the reverse order of a graceful stop, without pause_minority")
	case a.has(fault.Erases) && lone && p.Unsafe != LoneDisk:
		return errors.New(`it destroys the only disk; to see that loss, write "unsafe": "lone-disk"`)
	case a.has(fault.Unsyncs) && p.Queue != Quorum && p.Unsafe != LoneDisk:
		return errors.New("only a quorum queue syncs its disk before it confirms")
	case a.Name == "remove-replica" && p.Queue == Mirrored:
		return errors.New("a policy sets a mirrored queue's replicas")
	case a.Name == "transfer-leader" && p.Queue == Stream:
		return errors.New("a stream takes the new leader only as a wish, and may never elect it")
	case a.Name == "change-policy" && p.Queue != Quorum && p.Queue != Classic:
		return errors.New("the new policy suits only quorum and classic queues")
	case a.Name == "cut-before-ack" && p.Unsafe == AutoAck:
		return errors.New("no consumer acknowledges")
	case a.takes(fault.ThePublisher) && len(p.Publishers) < 2:
		return errors.New("it needs a second publisher, to keep the queue under load")
	}
	return nil
}
