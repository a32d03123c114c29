package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// Flap cuts a node off several times running. Each cut lasts until the nodes notice it, and the
// next comes as soon as they have met again. The last lasts until the heal.
func Flap(node *cluster.Node, times int) Fault {
	return Fault{"partition-flapping", node.Name, &flap{partition: cutOff(node), times: times}}
}

type flap struct {
	partition
	times, noticed int
}

func (f *flap) Inject(ctx context.Context, stage *Stage) error {
	for ; ; f.noticed++ {
		if err := f.partition.Inject(ctx, stage); err != nil || f.noticed+1 >= f.times {
			return err
		}
		err := await.Until(ctx, 2*time.Minute, "the nodes to notice a cut", func(ctx context.Context) error {
			_, err := f.partition.Evidence(ctx, stage)
			return err
		})
		if err != nil {
			return err
		}
		if err := f.Heal(ctx, stage); err != nil {
			return err
		}
	}
}

func (f *flap) Evidence(ctx context.Context, stage *Stage) (string, error) {
	last, err := f.partition.Evidence(ctx, stage)
	return fmt.Sprintf("the nodes noticed %d cuts; in the last, %s", f.noticed+1, last), err
}
