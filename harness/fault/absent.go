package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

var errAbsent = errors.New("no evidence")

// Absent is what Evidence returns when it has looked and found none. Any other error means that it could not look.
func Absent(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", errAbsent, fmt.Sprintf(format, arguments...))
}

// ProveAbsent succeeds only if the fault's probe works and finds nothing.
func (f Fault) ProveAbsent(ctx context.Context, stage *Stage) error {
	return await.Until(ctx, 30*time.Second, "a look at "+f.Kind+" without it", func(ctx context.Context) error {
		evidence, err := f.Evidence(ctx, stage)
		switch {
		case err == nil:
			return await.Hopeless(fmt.Errorf("%s %s would prove nothing, since its evidence is there without it: %s", f.Kind, f.Target, evidence))
		case errors.Is(err, errAbsent):
			return nil
		case errors.Is(err, cluster.ErrNoSuchQueue):
			return await.Hopeless(err)
		}
		return err
	})
}
