package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
)

const closingReason = "closed by an operator"

// closeConnections does what an operator may do to shed load.
func closeConnections(node *cluster.Node) fault.Fault {
	return fault.Fault{Kind: "close-connections", Target: node.Name, Action: closing{node}}
}

type closing struct{ node *cluster.Node }

func (c closing) Inject(ctx context.Context, stage *fault.Stage) error {
	_, err := c.node.Run(ctx, "rabbitmqctl", "close_all_connections", "--vhost", stage.VHost, closingReason)
	return err
}

// Evidence must find nothing before Inject, and something after it.
func (c closing) Evidence(ctx context.Context, _ *fault.Stage) (string, error) {
	log, err := c.node.Log(ctx)
	if err != nil {
		return "", err
	}
	mentions := strings.Count(log, closingReason)
	if mentions == 0 {
		return "", fault.Absent("the broker has logged no closed connection")
	}
	return fmt.Sprintf("the broker logged %q %d times", closingReason, mentions), nil
}

// Heal has nothing to do, since the clients connect again by themselves.
func (closing) Heal(context.Context, *fault.Stage) error { return nil }
