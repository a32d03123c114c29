package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// alarm moves one of the broker's own limits until the broker raises the alarm.
type alarm struct {
	node     *cluster.Node
	resource string
	// get and set are Erlang functions, and tripping is a limit that cannot be met.
	get, set, tripping string
	blocked            map[string]int
}

func (a *alarm) Inject(ctx context.Context, stage *Stage) error {
	return a.node.Eval(ctx, nil, fmt.Sprintf(`persistent_term:put(Args, %s()), ok = %s(%s)`, a.get, a.set, a.tripping), "stoat", stage.ID)
}

func (a *alarm) Evidence(ctx context.Context, stage *Stage) (string, error) {
	var told []string
	for _, process := range stage.Clients() {
		bounded, cancel := context.WithTimeout(ctx, 2*time.Second)
		health, err := process.Health(bounded)
		cancel()
		if err != nil {
			continue // another fault may have frozen it
		}
		if before, known := a.blocked[process.Name()]; !known {
			a.blocked[process.Name()] = health.Blocked
		} else if health.Blocked > before {
			told = append(told, process.Name())
		}
	}
	if len(told) == 0 {
		return "", Absent("no client has seen connection.blocked")
	}
	view, err := a.node.View(ctx)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(view.Alarms, func(alarm string) bool { return strings.Contains(alarm, a.resource) }) {
		return "", Absent("%s has the alarms %v", a.node, view.Alarms)
	}
	return fmt.Sprintf("the %s alarm is on, and %s saw connection.blocked", a.resource, strings.Join(told, ", ")), nil
}

// Heal finds no saved limit on a node that has restarted meanwhile, which has its own again.
func (a *alarm) Heal(ctx context.Context, stage *Stage) error {
	return a.node.Eval(ctx, nil, fmt.Sprintf(`ok = %s(persistent_term:get(Args, %s()))`, a.set, a.get), "stoat", stage.ID)
}
