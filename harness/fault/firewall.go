package fault

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// deafTo gives, for each node, the peers whose packets are affected on their way in.
type deafTo map[*cluster.Node][]*cluster.Node

// around is both directions of every link between some nodes and all the rest.
func around(inside ...*cluster.Node) deafTo {
	links := deafTo{}
	for _, node := range inside {
		for _, peer := range node.Peers() {
			if !slices.Contains(inside, peer) {
				links[node] = append(links[node], peer)
				links[peer] = append(links[peer], node)
			}
		}
	}
	return links
}

// live leaves out the links of nodes that another fault has taken down, which can show nothing.
func (d deafTo) live() deafTo {
	links := deafTo{}
	for node, peers := range d {
		for _, peer := range peers {
			if node.Up() && peer.Up() {
				links[node] = append(links[node], peer)
			}
		}
	}
	return links
}

// bothWays adds the other direction of each link, since a node that is not heard loses its peers too.
func (d deafTo) bothWays() deafTo {
	links := deafTo{}
	for node, peers := range d {
		for _, peer := range peers {
			links[node], links[peer] = append(links[node], peer), append(links[peer], node)
		}
	}
	return links
}

func (d deafTo) nodes() []*cluster.Node {
	return slices.SortedFunc(maps.Keys(d), func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
}

// firewall drops packets between nodes, in a table of the fault's own inside each holder, so that faults compose.
type firewall struct {
	links deafTo
	// which narrows the packets that are dropped. Empty means all.
	which string
}

func (f firewall) Inject(ctx context.Context, stage *Stage) error {
	return cluster.Each(ctx, f.links.nodes(), func(node *cluster.Node, ctx context.Context) error {
		var rules strings.Builder
		for _, peer := range f.links[node] {
			fmt.Fprintf(&rules, "ip saddr %s %s counter drop\n", peer.IP, f.which)
		}
		return filterInput(ctx, stage, node, rules.String())
	})
}

// filterInput puts nftables rules for a node's incoming packets into the fault's own table.
func filterInput(ctx context.Context, stage *Stage, node *cluster.Node, rules string) error {
	table := fmt.Sprintf("table inet stoat_%s {\nchain input {\ntype filter hook input priority 0;\n%s}\n}\n", stage.ID, rules)
	_, err := node.Shell(ctx, `printf %s "$1" | nft -f -`, table)
	return err
}

var droppedPackets = regexp.MustCompile(`counter packets (\d+)`)

// Evidence of a cut needs every node that has a rule to have dropped something. A narrower rule
// need not bite in the quiet direction of a link.
func (f firewall) Evidence(ctx context.Context, stage *Stage) (string, error) {
	var bitten atomic.Int32
	nodes := f.links.live().nodes()
	evidence, err := fromEach(ctx, nodes, func(node *cluster.Node, ctx context.Context) (string, error) {
		table, err := node.Shell(ctx, `nft list ruleset | sed -n "/^table inet stoat_$1 {/,/^}/p"`, stage.ID)
		dropped := 0
		for _, match := range droppedPackets.FindAllStringSubmatch(table, -1) {
			count, _ := strconv.Atoi(match[1])
			dropped += count
		}
		if dropped > 0 {
			bitten.Add(1)
		}
		return fmt.Sprintf("dropped %d packets", dropped), err
	})
	if count := int(bitten.Load()); err == nil && (count == 0 || f.which == "" && count < len(nodes)) {
		err = Absent("%s", evidence)
	}
	return evidence, err
}

func (f firewall) Heal(ctx context.Context, stage *Stage) error {
	return cluster.Each(ctx, f.links.nodes(), func(node *cluster.Node, ctx context.Context) error {
		// Adding first makes the delete safe where Inject did not get this far.
		_, err := node.Shell(ctx, `nft "add table inet stoat_$1; delete table inet stoat_$1"`, stage.ID)
		return err
	})
}
