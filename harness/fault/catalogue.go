package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/suggest"
)

// Entry is a fault that can be asked for by name.
type Entry struct {
	Name  string `json:"name"`
	Takes string `json:"takes"`
	About string `json:"about"`

	kind Kind
}

// Catalogue lists the Kinds that a person can aim at a running cluster.
func Catalogue() (entries []Entry) {
	for _, kind := range Kinds() {
		if kind.About == "" {
			continue
		}
		var takes []string
		for index, argument := range kind.Arguments {
			switch {
			case argument.Value == TheQueue:
				takes = append(takes, "QUEUE")
			case argument.Value == TheNodes && kind.Has(MayTakeAll|TakesAll):
				takes = append(takes, "NODE...")
			case argument.Value == TheNodes:
				takes = append(takes, "NODE")
			case argument.ByHand != nil:
				kind.Arguments[index].Value = argument.ByHand
			}
		}
		entries = append(entries, Entry{kind.Name, strings.Join(takes, " "), kind.About, kind})
	}
	return entries
}

// Lookup finds an entry, and checks that it has the arguments that it takes. nodes are the names that a node may have.
func Lookup(name string, arguments, nodes []string) (Entry, error) {
	var known []string
	for _, entry := range Catalogue() {
		if known = append(known, entry.Name); strings.EqualFold(entry.Name, name) {
			return entry, entry.check(arguments, nodes)
		}
	}
	return Entry{}, suggest.Unknown("fault", name, known)
}

func (e Entry) check(arguments, nodes []string) error {
	if wanted := len(strings.Fields(e.Takes)); len(arguments) < wanted || len(arguments) > wanted && !e.kind.Has(MayTakeAll|TakesAll) {
		return fmt.Errorf("write: stoat fault %s", strings.TrimSpace(e.Name+" "+e.Takes))
	}
	_, targets := e.split(arguments)
	for index, node := range targets {
		if !slices.Contains(nodes, node) {
			return suggest.Unknown("node", node, nodes)
		}
		if slices.Contains(targets[:index], node) {
			return fmt.Errorf("%s is named twice", node)
		}
	}
	return nil
}

func (e Entry) split(arguments []string) (queue namedQueue, nodes []string) {
	if e.kind.Takes(TheQueue) {
		return namedQueue(arguments[0]), arguments[1:]
	}
	return "", arguments
}

// Make aims the fault with arguments that Lookup has checked.
func (e Entry) Make(c *cluster.Cluster, arguments []string) (Fault, error) {
	queue, names := e.split(arguments)
	var nodes []*cluster.Node
	for _, name := range names {
		node := c.Node(name)
		if !node.Up() {
			return Fault{}, fmt.Errorf("%s is down already", name)
		}
		nodes = append(nodes, node)
	}
	return e.kind.At(Aim{Nodes: nodes, Queue: queue}), nil
}

type namedQueue string

func (q namedQueue) Name() string { return string(q) }
