package harness

import (
	"fmt"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Setup is a wish for Start. Scenarios with the same wishes share a warm cluster.
type Setup func(*setup)

type setup struct {
	cluster.Spec
	version   string
	needs     []need
	limits    []budget.Limit
	heartbeat time.Duration
	notes     []string
	// defaultType is default_queue_type in a team's own configuration.
	defaultType topology.QueueType
}

// OneNode is a single broker, `rabbit`.
func OneNode(s *setup) { s.Nodes = 1 }

// ThreeNodes is a cluster of `rabbit`, `mirror-1` and `mirror-2`.
func ThreeNodes(s *setup) { s.Nodes = 3 }

// Nodes is a cluster of the first so many of those.
func Nodes(count int) Setup { return func(s *setup) { s.Nodes = count } }

// TwoBrokers is `rabbit` and `mirror-1`, which reach each other but form no cluster.
func TwoBrokers(s *setup) { s.Nodes, s.Separate = 2, true }

// OwnDisks gives each node a file system that disk faults may break. Label such a scenario `privileged`.
func OwnDisks(s *setup) { s.OwnDisks = true }

// ShortTicks makes nodes give up on a silent peer after about 5 seconds, and on a new connection to it after 2.
func ShortTicks(s *setup) {
	Conf("net_ticktime = 5")(s)
	s.ErlangFlags = "-kernel net_setuptime 2"
	s.notes = append(s.notes, "net_ticktime is shortened from 60 s to 5 s, and net_setuptime from 7 s to 2 s")
}

// ShortHeartbeats makes clients and brokers give up on a silent connection within seconds.
func ShortHeartbeats(s *setup) {
	s.heartbeat = 2 * time.Second
	s.notes = append(s.notes, fmt.Sprint("the heartbeat is shortened from 60 s to ", s.heartbeat.Seconds(), " s"))
}

// Conf adds lines to every node's rabbitmq.conf.
func Conf(lines ...string) Setup {
	return func(s *setup) { s.Conf += strings.Join(lines, "\n") + "\n" }
}

// Plugins enables plugins beside management.
func Plugins(names ...string) Setup { return func(s *setup) { s.Plugins = strings.Join(names, ",") } }
