// Package playground is the cluster of `stoat up`: a detached host process runs the tap and the
// sample clients on it, and injects and heals the faults that other processes ask for.
package playground

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// HostCommand is the subcommand with which the program must call Host.
const HostCommand = "host-playground"

// The usual ports. A cluster whose management pages are on free ports has the others on free ones too.
const (
	FirstManagementPort = 8000
	amqpPort            = 5672
)

func publisherPorts() map[client.Language]int {
	return map[client.Language]int{client.Node: 3000, client.Go: 4000, client.Python: 5000}
}

// The files of the host, in the kept cluster's folder.
const (
	socketFile    = "host.sock"
	hostLog       = "host.log"
	consumersFile = "consumers.log"
)

// Status says how to reach the playground, and what is wrong with it on purpose.
type Status struct {
	Broker string `json:"broker"`
	Image  string `json:"image"`
	// AMQP passes each connection to a live node.
	AMQP string `json:"amqp"`
	// Management has URLs by node, and Publishers by language.
	Management  map[string]string `json:"management"`
	Publishers  map[string]string `json:"publishers"`
	Credentials string            `json:"credentials"`
	ConsumerLog string            `json:"consumer_log"`
	Faults      []Injected        `json:"faults"`
}

// Injected is a fault that has not been healed.
type Injected struct {
	Kind     string `json:"kind"`
	Target   string `json:"target"`
	Evidence string `json:"evidence"`
}

func (i Injected) String() string { return i.Kind + " " + i.Target }

// CheckPorts refuses the usual ports before a boot is spent on them.
func CheckPorts(nodes int) error {
	ports := []int{amqpPort}
	for node := range nodes {
		ports = append(ports, FirstManagementPort+node)
	}
	for _, port := range publisherPorts() {
		ports = append(ports, port)
	}
	for _, port := range ports {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return fmt.Errorf("port %d is taken; free it, or use --free-ports: %w", port, err)
		}
		_ = listener.Close()
	}
	return nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// Open starts the host of a kept cluster unless it runs, and waits until its clients have connected.
func Open(ctx context.Context, kept *cluster.Kept) (status Status, err error) {
	if status, err = Look(ctx, kept); err == nil {
		return status, nil
	}
	self, err := os.Executable()
	if err != nil {
		return status, err
	}
	log, err := os.Create(kept.Path(hostLog))
	if err != nil {
		return status, err
	}
	defer log.Close()
	host := exec.Command(self, HostCommand)
	host.Dir, host.Stdout, host.Stderr, host.SysProcAttr = "/", log, log, &syscall.SysProcAttr{Setsid: true}
	if err := host.Start(); err != nil {
		return status, err
	}
	ended := make(chan struct{})
	go func() {
		_ = host.Wait() // its log says why
		close(ended)
	}()
	err = await.Until(ctx, 2*time.Minute, "the sample clients", func(ctx context.Context) (err error) {
		select {
		case <-ended:
			said, _ := os.ReadFile(log.Name())
			return await.Hopeless(errors.New(strings.TrimSpace(string(said))))
		default:
			status, err = Look(ctx, kept)
			return err
		}
	})
	return status, err
}

// Look asks the host for its status.
func Look(ctx context.Context, kept *cluster.Kept) (Status, error) {
	status, err := call[Status](ctx, kept, "Look", nil)
	status.Faults = append([]Injected{}, status.Faults...) // a list in JSON, even if empty
	return status, err
}

// Inject lets a fault of the catalogue loose, and waits for its evidence. words are its name and its arguments.
func Inject(ctx context.Context, kept *cluster.Kept, words []string) (Injected, error) {
	return call[Injected](ctx, kept, "Inject", words)
}

// Heal undoes every fault, waits for a healthy cluster, and lists what it undid.
func Heal(ctx context.Context, kept *cluster.Kept) ([]Injected, error) {
	return call[[]Injected](ctx, kept, "Heal", nil)
}

func call[Reply any](ctx context.Context, kept *cluster.Kept, method string, words []string) (none Reply, err error) {
	host, err := rpc.Dial("unix", kept.Path(socketFile))
	if err != nil {
		return none, fmt.Errorf("the process that tends the cluster has ended; `stoat up` starts it again: %w", err)
	}
	defer host.Close()
	reply := new(Reply)
	select {
	case done := <-host.Go("Referee."+method, words, reply, nil).Done:
		return *reply, done.Error
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
