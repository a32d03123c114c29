package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stoat-harness/stoat/harness/client"
)

// Freeze suspends a client with SIGSTOP, as a long garbage collection or a stalled machine would.
// Its connection stays open, and only heartbeats tell the broker.
func Freeze(victim Client) Fault {
	process := victim.Process()
	return Fault{"freeze-" + string(process.Role()), process.Name(), freeze{process}}
}

type freeze struct{ process *client.Process }

func (f freeze) Inject(context.Context, *Stage) error { return f.process.Freeze() }

func (f freeze) Evidence(ctx context.Context, stage *Stage) (string, error) {
	const silence = 2 * time.Second
	bounded, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if _, err := f.process.Health(bounded); err == nil {
		return "", Absent("%s answers", f.process)
	} else if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return "", err
	}
	return fmt.Sprintf("alive but silent for %s, with %d messages unsettled", silence, stage.Unsettled(f.process.Name())), nil
}

func (f freeze) Heal(context.Context, *Stage) error { return f.process.Thaw() }
