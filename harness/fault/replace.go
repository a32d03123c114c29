package fault

import (
	"context"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Replace retires a node in good order, so that the cluster shrinks. It heals by joining a blank one in its place.
func Replace(node *cluster.Node) Fault { return Fault{"replace", node.Name, &replace{node: node}} }

type replace struct {
	node   *cluster.Node
	before []string
}

func (r *replace) Inject(ctx context.Context, _ *Stage) error {
	if err := r.node.Stop(ctx); err != nil {
		return err
	}
	if err := r.node.Wipe(ctx); err != nil {
		return err
	}
	return r.node.Forget(ctx)
}

func (r *replace) Evidence(ctx context.Context, _ *Stage) (string, error) {
	witness, err := r.node.LivePeer()
	if err != nil {
		return "", err
	}
	view, err := witness.View(ctx)
	if err != nil {
		return "", err
	}
	if slices.Contains(view.Members, r.node.ErlangName()) {
		r.before = view.Members
		return "", Absent("the members are still %v", view.Members)
	}
	return fmt.Sprintf("the members were %v and are %v", r.before, view.Members), nil
}

func (r *replace) Heal(ctx context.Context, stage *Stage) error {
	return r.node.Rejoin(ctx, stage.VHost)
}
