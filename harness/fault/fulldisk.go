package fault

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// fillDisk takes the free blocks in ever smaller bites. Writes that are still in the page cache hold more blocks than they will need.
const fillDisk = `
sync --file-system /mnt
for bite in 268435456 16777216 1048576 65536 4096; do
	for _ in $(seq 64); do
		fallocate --offset "$(stat -c %s /mnt/filler 2>/dev/null || echo 0)" --length "$bite" /mnt/filler 2>/dev/null || break
	done
done`

var outOfSpace = regexp.MustCompile(`enospc|[Nn]o space left on device`)

// FillDisk leaves a node no free block, faster than its disk alarm can react. It needs harness.OwnDisks.
func FillDisk(node *cluster.Node) Fault { return Fault{"full-disk", node.Name, &fullDisk{node: node}} }

type fullDisk struct {
	node   *cluster.Node
	before *int
}

// Inject freezes the broker meanwhile, and Heal ends it first. A broker that finds room again
// just after a failed write may leave a hole in a quorum queue's log: see docs/upstream.md.
func (f *fullDisk) Inject(ctx context.Context, stage *Stage) error {
	if !stage.Cluster.Spec.OwnDisks {
		return cluster.ErrSharedDisk
	}
	f.node.ExpectExit(true)
	if err := f.node.Pause(ctx); err != nil {
		return err
	}
	_, err := f.node.OnDisk(ctx, fillDisk)
	return errors.Join(err, f.node.Resume(context.WithoutCancel(ctx)))
}

func (f *fullDisk) Evidence(ctx context.Context, _ *Stage) (string, error) {
	log, err := f.node.Log(ctx)
	if err != nil {
		return "", err
	}
	failures := len(outOfSpace.FindAllStringIndex(log, -1))
	if f.before == nil {
		f.before = &failures
	}
	if failures == *f.before {
		return "", Absent("%s has logged no failed write", f.node)
	}
	free, err := f.node.OnDisk(ctx, `df --output=avail /mnt | tail -n 1`)
	return fmt.Sprintf("%s KiB free, and the broker's log mentions a lack of space %d times", free, failures-*f.before), err
}

// Heal restarts the broker too: parts of it that gave up on a write do not come back by themselves.
func (f *fullDisk) Heal(ctx context.Context, stage *Stage) error {
	if !stage.Cluster.Spec.OwnDisks {
		return nil
	}
	if err := f.node.Kill(ctx); err != nil && f.node.Up() {
		return err
	}
	if _, err := f.node.OnDisk(ctx, `rm -f /mnt/filler`); err != nil {
		return err
	}
	stage.note(f.node.Name + " was restarted once its disk had room again")
	return f.node.Start(ctx)
}
