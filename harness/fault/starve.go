package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// StarveCPU leaves a broker a share of one core, such as 0.1.
func StarveCPU(node *cluster.Node, share float64) Fault {
	return Fault{"starve-cpu", node.Name, &starve{node: node, share: share}}
}

type starve struct {
	node   *cluster.Node
	share  float64
	before *time.Duration
}

func (s *starve) Inject(ctx context.Context, _ *Stage) error { return s.node.LimitCPU(ctx, s.share) }

func (s *starve) Evidence(ctx context.Context, _ *Stage) (string, error) {
	total, err := s.node.Throttled(ctx)
	if err != nil {
		return "", err
	}
	if s.before == nil {
		s.before = &total
	}
	throttled := (total - *s.before).Round(time.Millisecond)
	if throttled < 500*time.Millisecond {
		return "", Absent("%s was kept waiting for only %s", s.node, throttled)
	}
	return fmt.Sprintf("at %g of a core, the kernel kept it waiting for %s", s.share, throttled), nil
}

func (s *starve) Heal(ctx context.Context, _ *Stage) error { return s.node.LimitCPU(ctx, 0) }
