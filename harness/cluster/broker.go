package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/stoat-harness/stoat/config"
	"github.com/stoat-harness/stoat/harness/await"
)

const (
	dataDir   = "/var/lib/rabbitmq"
	bootLimit = 3 * time.Minute
	// sharingCores is for nodes on one machine. By default their idle schedulers spin, and each
	// binds its busiest one to the same core.
	sharingCores = "+sbwt none +sbwtdcpu none +sbwtdio none +stbt u"
)

// Start launches the broker unless it runs, and waits until it takes AMQP connections.
func (n *Node) Start(ctx context.Context) error {
	if err := n.launch(ctx); err != nil {
		return err
	}
	return await.Until(ctx, bootLimit, n.Name+" to boot", func(ctx context.Context) error {
		if exits := n.Exits(); !n.Up() && len(exits) > 0 {
			log, _ := n.Log(context.WithoutCancel(ctx)) // the exit may be what ended ctx
			return await.Hopeless(fmt.Errorf("the broker exited with code %d; its log ends:\n%s", exits[len(exits)-1].Code, bootFailure(log)))
		}
		return n.Greets(ctx)
	})
}

// Greets succeeds if the broker answers an AMQP greeting. Docker accepts connections to a
// published port even when nothing listens behind it.
func (n *Node) Greets(ctx context.Context) error {
	connection, err := (&net.Dialer{}).DialContext(ctx, "tcp", n.AMQPAddr)
	if err != nil {
		return err
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(connection, "AMQP\x00\x00\x09\x01")
	if _, err := connection.Read(make([]byte, 1024)); err != nil {
		time.Sleep(50 * time.Millisecond) // each refused connection costs Docker's proxy CPU that the boot needs
		return fmt.Errorf("%s does not answer AMQP: %w", n.Name, err)
	}
	return nil
}

func (n *Node) launch(ctx context.Context) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	if n.Up() {
		return nil
	}
	if n.brokerID() == "" {
		if err := n.createBroker(ctx); err != nil {
			return n.failed("creating", err)
		}
	}
	id := n.brokerID()
	if _, err := n.docker().ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return n.failed("starting", err)
	}
	n.update(func() { n.running, n.exitExpected, n.launched = true, false, time.Now() })
	go n.watchExit(id)
	return nil
}

func (n *Node) createBroker(ctx context.Context) error {
	if !n.hasVolume {
		if err := n.createVolume(ctx); err != nil {
			return err
		}
	}
	broker, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		Name: n.containerName(), Image: n.image.Name, Labels: n.cluster.labels(), Files: n.files(),
		Env: map[string]string{
			"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": sharingCores + " " + n.cluster.Spec.ErlangFlags,
			// Erlang is then PID 1, as in today's official images. In older ones a shell is, which exits with 0 however the shutdown went.
			"RUNNING_UNDER_SYSTEMD": "true",
		},
		HostConfigModifier: func(host *container.HostConfig) {
			host.NetworkMode = container.NetworkMode("container:" + n.holder)
			host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: n.containerName(), Target: dataDir}}
			host.Ulimits = fewFiles()
		},
	})
	if err == nil {
		n.update(func() { n.broker = broker.GetContainerID() })
	}
	return err
}

// files are copied in, since a bind mount would need the engine to share this host's file system.
func (n *Node) files() []testcontainers.ContainerFile {
	c := n.cluster
	conf := config.Broker{Username: c.Username, Password: c.Password, Imports: c.Spec.Definitions != ""}
	if members := n.members(); len(members) > 1 {
		conf.Peers = members
	}
	file := func(path, content string, mode int64) testcontainers.ContainerFile {
		return testcontainers.ContainerFile{ContainerFilePath: path, Reader: strings.NewReader(content), FileMode: mode}
	}
	files := []testcontainers.ContainerFile{
		file(dataDir+"/.erlang.cookie", c.cookie, 0o400), // the entry point hands it to the broker's user
		file("/etc/rabbitmq/conf.d/50-scenario.conf", c.Spec.Conf+"\n", 0o644),
		file("/etc/rabbitmq/conf.d/90-stoat.conf", conf.Conf(), 0o644),
		file("/etc/rabbitmq/enabled_plugins", "["+strings.Trim("rabbitmq_management,"+c.Spec.Plugins, ",")+"].\n", 0o644),
	}
	if conf.Imports {
		files = append(files, file("/etc/rabbitmq/definitions/10-stoat.json", conf.Login(), 0o644),
			file("/etc/rabbitmq/definitions/50-scenario.json", c.Spec.Definitions, 0o644))
	}
	return files
}

// members are the Erlang names of the nodes that this one should be clustered with, itself included.
func (n *Node) members() (names []string) {
	for _, node := range n.cluster.Nodes {
		if node == n || !n.cluster.Spec.Separate {
			names = append(names, node.ErlangName())
		}
	}
	return names
}

// Wipe removes a stopped broker and its disk. The next Start boots a blank node.
func (n *Node) Wipe(ctx context.Context) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	if err := n.removeBroker(ctx); err != nil {
		return err
	}
	n.hasVolume = false
	return n.failed("wiping", errorOf(n.docker().VolumeRemove(ctx, n.containerName(), client.VolumeRemoveOptions{})))
}

// Wiped says whether Docker has no disk for the node.
func (n *Node) Wiped(ctx context.Context) (bool, error) {
	_, err := n.docker().VolumeInspect(ctx, n.containerName(), client.VolumeInspectOptions{})
	return err != nil, unlessGone(err)
}

// UseImage makes the next Start of a stopped broker run another image on the same disk.
func (n *Node) UseImage(ctx context.Context, image Image) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	n.cluster.Spoil()
	n.image = image
	return n.removeBroker(ctx)
}

func (n *Node) removeBroker(ctx context.Context) error {
	log, err := n.Log(ctx)
	if err != nil {
		return err
	}
	if err := removeContainer(ctx, n.docker(), n.brokerID()); err != nil {
		return n.failed("removing", err)
	}
	n.update(func() { n.broker, n.earlierLogs = "", []byte(log) })
	return nil
}
