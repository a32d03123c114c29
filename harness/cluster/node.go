package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/stoat-harness/stoat/harness/await"
)

const stopLimit = 2 * time.Minute

// Node is a RabbitMQ node: a long-lived holder of its address, and a broker that comes and goes.
type Node struct {
	Name string
	// IP is the node's address as its peers see it. The host may not be able to reach it.
	IP string
	// AMQPAddr and ManagementAddr are the published ports. They stay the same while the cluster lives.
	AMQPAddr, ManagementAddr string

	cluster *Cluster
	holder  string
	// lostReplicas are the virtual hosts and names of the queues that Forget took from the node.
	lostReplicas [][2]string

	// lifecycle serialises creating, starting and removing the broker, and guards these three.
	lifecycle sync.Mutex
	image     Image
	hasVolume bool
	device    string

	mu           sync.Mutex
	broker       string
	running      bool
	paused       bool
	exitExpected bool
	exits        []Exit
	launched     time.Time
	logsSince    string
	earlierLogs  []byte
}

// Exit is one end of a node's broker.
type Exit struct {
	Code int
	// Asked is false if the broker died by itself.
	Asked       bool
	OutOfMemory bool
	// Unknown is set if Docker stopped answering before the broker was seen to end.
	Unknown error
}

// ExitKilled is the exit code of a broker that got SIGKILL.
const ExitKilled = 137

// ErlangName is the name by which the brokers know the node.
func (n *Node) ErlangName() string { return ErlangName(n.Name) }

// ErlangName is that of the node with one of NodeNames.
func ErlangName(node string) string { return "rabbit@" + node }

func (n *Node) String() string { return n.Name }

// Cluster is the cluster that the node belongs to.
func (n *Node) Cluster() *Cluster { return n.cluster }

// Peers are the cluster's other nodes.
func (n *Node) Peers() []*Node {
	return slices.DeleteFunc(slices.Clone(n.cluster.Nodes), func(peer *Node) bool { return peer == n })
}

// Up says whether the broker's container runs and is not paused.
func (n *Node) Up() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running && !n.paused
}

// Exits lists every end of the node's broker as Docker reported it, oldest first.
func (n *Node) Exits() []Exit {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.exits)
}

// Launched is when the broker was last started.
func (n *Node) Launched() (when time.Time) {
	n.update(func() { when = n.launched })
	return when
}

// ExpectExit says that a fault may bring the broker down by itself.
func (n *Node) ExpectExit(expected bool) { n.update(func() { n.exitExpected = expected }) }

// Kill ends the broker with SIGKILL.
func (n *Node) Kill(ctx context.Context) error {
	return n.end(ctx, "killing", func(id string) error {
		return errorOf(n.docker().ContainerKill(ctx, id, client.ContainerKillOptions{Signal: "KILL"}))
	})
}

// Stop asks the broker to shut down, and waits until it has.
func (n *Node) Stop(ctx context.Context) error {
	return n.end(ctx, "stopping", func(id string) error {
		return errorOf(n.docker().ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: new(int(stopLimit.Seconds()))}))
	})
}

func (n *Node) end(ctx context.Context, doing string, signal func(id string) error) error {
	before := len(n.Exits())
	n.ExpectExit(true)
	if err := signal(n.brokerID()); err != nil {
		return fmt.Errorf("%s %s: %w", doing, n.Name, err)
	}
	return await.Until(ctx, stopLimit, n.Name+" to exit", func(context.Context) error {
		if len(n.Exits()) == before {
			return fmt.Errorf("no exit after %s it", doing)
		}
		return nil
	})
}

// Pause freezes every process of the broker.
func (n *Node) Pause(ctx context.Context) error {
	n.update(func() { n.paused = true })
	return n.failed("pausing", errorOf(n.docker().ContainerPause(ctx, n.brokerID(), client.ContainerPauseOptions{})))
}

// Resume undoes Pause.
func (n *Node) Resume(ctx context.Context) error {
	defer n.update(func() { n.paused = false })
	return n.failed("resuming", errorOf(n.docker().ContainerUnpause(ctx, n.brokerID(), client.ContainerUnpauseOptions{})))
}

// LimitCPU allows the broker a share of one core, or all cores again if the share is 0.
func (n *Node) LimitCPU(ctx context.Context, share float64) error {
	const period = 100_000 // microseconds
	resources := container.Resources{CPUPeriod: period, CPUQuota: int64(share * period)}
	if share == 0 {
		resources.CPUQuota = -1
	}
	updated, err := n.docker().ContainerUpdate(ctx, n.brokerID(), client.ContainerUpdateOptions{Resources: &resources})
	// An engine that may not limit CPU, as a rootless one often may not, drops the limit with a warning.
	if err == nil && share > 0 && len(updated.Warnings) > 0 {
		err = errors.New(strings.Join(updated.Warnings, " "))
	}
	return n.failed("limiting the CPU of", err)
}

// Throttled is how long the kernel has kept the broker waiting because of a CPU limit.
func (n *Node) Throttled(ctx context.Context) (time.Duration, error) {
	stream, err := n.docker().ContainerStats(ctx, n.brokerID(), client.ContainerStatsOptions{})
	if err != nil {
		return 0, n.failed("reading the statistics of", err)
	}
	defer stream.Body.Close()
	var stats container.StatsResponse
	err = json.NewDecoder(stream.Body).Decode(&stats)
	return time.Duration(stats.CPUStats.ThrottlingData.ThrottledTime), n.failed("reading the statistics of", err)
}

// Inspect is Docker's own word on the broker's container.
func (n *Node) Inspect(ctx context.Context) (container.InspectResponse, error) {
	result, err := n.docker().ContainerInspect(ctx, n.brokerID(), client.ContainerInspectOptions{})
	return result.Container, n.failed("inspecting", err)
}

// watchExit records the end of the broker that has just started.
func (n *Node) watchExit(id string) {
	ctx := context.Background() // the wait ends with the container, which the run always removes
	exit := Exit{Code: -1}
	wait := n.docker().ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case result := <-wait.Result:
		exit.Code = int(result.StatusCode)
	case err := <-wait.Error:
		exit.Unknown = err
	}
	if state, err := n.Inspect(ctx); err == nil {
		exit.OutOfMemory = state.State.OOMKilled
	}
	n.update(func() {
		exit.Asked = n.exitExpected
		n.exits = append(n.exits, exit)
		n.running, n.paused = false, false
	})
}

func (n *Node) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *Node) brokerID() (id string) {
	n.update(func() { id = n.broker })
	return id
}

func (n *Node) containerName() string { return n.cluster.name + "-" + n.Name }

func (n *Node) docker() client.APIClient { return n.cluster.engine.docker }

func (n *Node) failed(doing string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", doing, n.Name, err)
	}
	return nil
}
