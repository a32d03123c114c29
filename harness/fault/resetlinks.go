package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// toPeers selects the connections of Erlang's distribution, which listens on port 25672.
const toPeers = `--no-header --tcp --numeric state established '( sport = :25672 or dport = :25672 )' and not dst "$1" and not dst 127.0.0.0/8`

// ResetLinks sends a TCP reset on every connection between a node and its peers. They may reconnect at once.
func ResetLinks(node *cluster.Node) Fault {
	return Fault{"reset-links", node.Name, &resetLinks{partition: cutOff(node), node: node}}
}

type resetLinks struct {
	partition // for its cure
	node      *cluster.Node
	before    []string
}

func (r *resetLinks) Inject(ctx context.Context, stage *Stage) error {
	if _, err := r.node.Shell(ctx, "ss --kill "+toPeers, r.node.IP); err != nil {
		return err
	}
	if _, err := r.Evidence(ctx, stage); err != nil {
		return errors.Join(errors.New("this Docker engine cannot reset links: its kernel needs CONFIG_INET_DIAG_DESTROY"), err)
	}
	return nil
}

func (r *resetLinks) Evidence(ctx context.Context, _ *Stage) (string, error) {
	sockets, err := r.node.Shell(ctx, "ss "+toPeers+` | awk '{ print $3 "-" $4 }'`, r.node.IP)
	if err != nil {
		return "", err
	}
	open := strings.Fields(sockets)
	if len(r.before) == 0 {
		r.before = open
	}
	if len(r.before) == 0 || slices.ContainsFunc(r.before, func(socket string) bool { return slices.Contains(open, socket) }) {
		return "", Absent("%s has the connections %v", r.node, open)
	}
	return fmt.Sprintf("all %d of its connections to its peers are gone", len(r.before)), nil
}
