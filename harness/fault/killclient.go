package fault

import (
	"context"
	"fmt"

	"github.com/stoat-harness/stoat/harness/client"
)

// KillClient ends a publisher or a consumer with SIGKILL. It heals by starting another with the same work.
func KillClient(victim Client) Fault {
	process := victim.Process()
	return Fault{"kill-" + string(process.Role()), process.Name(), &killClient{victim: victim, process: process}}
}

type killClient struct {
	victim  Client
	process *client.Process
	ending  string
}

func (k *killClient) Inject(context.Context, *Stage) error {
	k.ending = k.process.Kill()
	return k.process.Err()
}

func (k *killClient) Evidence(_ context.Context, stage *Stage) (string, error) {
	select {
	case <-k.process.Done():
		return fmt.Sprintf("%s, with %d messages unsettled", k.ending, stage.Unsettled(k.process.Name())), nil
	default:
		return "", Absent("%s runs", k.process)
	}
}

func (k *killClient) Heal(ctx context.Context, _ *Stage) error { return k.victim.Restart(ctx) }
