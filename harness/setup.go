package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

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
	AppEnv("kernel", "net_setuptime", "2")(s)
	s.notes = append(s.notes, "net_ticktime is shortened from 60 s to 5 s, and net_setuptime from 7 s to 2 s")
}

// ShortHeartbeats makes clients and brokers give up on a silent connection within seconds.
func ShortHeartbeats(s *setup) {
	s.heartbeat = 2 * time.Second
	s.notes = append(s.notes, fmt.Sprint("the heartbeat is shortened to ", s.heartbeat.Seconds(), " s"))
}

// Conf adds lines to every node's rabbitmq.conf.
func Conf(lines ...string) Setup {
	return func(s *setup) { s.Conf += strings.Join(lines, "\n") + "\n" }
}

// AppEnv sets an Erlang application's parameter that rabbitmq.conf has no key for. The term has no spaces.
func AppEnv(application, key, term string) Setup {
	return func(s *setup) {
		s.ErlangFlags = strings.TrimSpace(fmt.Sprintf("%s -%s %s %s", s.ErlangFlags, application, key, term))
	}
}

// Khepri keeps the metadata in Khepri, which is the default from 4.2. It needs 4.1 or later.
func Khepri(s *setup) { AppEnv("rabbit", "forced_feature_flags_on_init", "{rel,[khepri_db],[]}")(s) }

// Mnesia keeps the metadata in Mnesia, as a cluster that was upgraded to 4.2 does. It needs 4.1 or 4.2.
func Mnesia(s *setup) { AppEnv("rabbit", "forced_feature_flags_on_init", "{rel,[],[khepri_db]}")(s) }

// BootingFrom has new nodes boot one after another, and each import these definitions as it does. They
// stay outside the scenario's virtual host. The nodes get no hint of the cluster's size, unless Conf gives one.
func BootingFrom(definitions topology.Definitions) Setup {
	return func(s *setup) {
		ginkgo.GinkgoHelper()
		file, err := json.Marshal(definitions)
		if err != nil {
			ginkgo.Fail(err.Error())
		}
		s.Definitions = string(file)
	}
}

// Plugins enables plugins beside management.
func Plugins(names ...string) Setup { return func(s *setup) { s.Plugins = strings.Join(names, ",") } }
