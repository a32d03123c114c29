package verify

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/suggest"
	"github.com/stoat-harness/stoat/harness/system"
)

// The faults, by their names in --faults.
const (
	Kill      = "kill"
	Restart   = "restart"
	Wipe      = "wipe"
	Partition = "partition"
	CutLink   = "cut-link"
	PowerCut  = "power-cut"
	Upgrade   = "upgrade"
)

// Faults are those of a default run. The power cut needs a cluster of its own, so it comes last.
func Faults() []string { return []string{CutLink, Kill, Restart, Wipe, Partition, PowerCut} }

// Options say what to verify, and on which broker.
type Options struct {
	system.Files
	// Applications is nil if there are none.
	Applications Applications
	// Image and UpgradeTo are each an image, or a series such as "4.2".
	Image, UpgradeTo string
	Nodes            int
	// Faults is by default all that apply, or with UpgradeTo only the upgrade.
	Faults []string
	// Skip names queues to leave out, as the table does.
	Skip []string

	Out      string
	Progress io.Writer
}

// chosenFaults checks the options, and lists the trials in the order in which they run.
func (o Options) chosenFaults() ([]string, error) {
	known := Faults()
	switch {
	case o.Definitions == "" && o.Applications == nil:
		return nil, errors.New("there is nothing to verify: give --definitions, an application, or both")
	case o.Nodes < 1 || o.Nodes > len(cluster.NodeNames()):
		return nil, fmt.Errorf("--nodes is %d; it must be 1 to %d", o.Nodes, len(cluster.NodeNames()))
	case o.Applications != nil:
		known = slices.Concat(o.Applications.Faults(), known)
	}
	var wanted []string
	for _, name := range o.Faults {
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case name == Upgrade && o.UpgradeTo == "":
			return nil, errors.New("the fault upgrade needs --upgrade-to")
		case name == Partition && o.Nodes == 1:
			return nil, errors.New("one node cannot be partitioned")
		case name != Upgrade && !slices.Contains(known, name):
			return nil, suggest.Unknown("fault", name, known)
		}
		wanted = append(wanted, name)
	}
	everything := len(wanted) == 0 && o.UpgradeTo == ""
	chosen := slices.DeleteFunc(known, func(name string) bool {
		return !everything && !slices.Contains(wanted, name) || name == Partition && o.Nodes == 1
	})
	if o.UpgradeTo != "" {
		chosen = append(chosen, Upgrade)
	}
	return chosen, nil
}
