package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/stoat-harness/stoat/config"
)

const (
	amqpPort       = "5672/tcp"
	managementPort = "15672/tcp"
)

// startHolder starts the container that keeps the node's address, ports and firewall while brokers come and go.
func (n *Node) startHolder(ctx context.Context, image Image) error {
	c := n.cluster
	var pagePort string
	if first := c.Spec.FirstManagementPort; first > 0 {
		pagePort = strconv.Itoa(first + slices.Index(c.Nodes, n))
	}
	holder, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		Started: true,
		Name:    n.containerName() + "-holder", Image: image.Name, Labels: c.labels(),
		Cmd: []string{"sleep", "infinity"}, Networks: []string{c.name}, ExposedPorts: []string{amqpPort, managementPort},
		// Docker Desktop publishes ports a moment after the start.
		WaitingFor:     wait.ForAll(wait.ForMappedPort(amqpPort), wait.ForMappedPort(managementPort)),
		ConfigModifier: func(settings *container.Config) { settings.Hostname = n.Name },
		HostConfigModifier: func(host *container.HostConfig) {
			host.CapAdd = []string{"NET_ADMIN"}
			host.PortBindings = network.PortMap{
				network.MustParsePort(amqpPort):       {{HostIP: c.engine.bindIP}},
				network.MustParsePort(managementPort): {{HostIP: c.engine.bindIP, HostPort: pagePort}},
			}
			if c.Spec.OwnDisks {
				allowLoopDevices(host)
			}
		},
	})
	if err != nil {
		return fmt.Errorf("starting the holder of %s: %w", n.Name, err)
	}
	n.holder = holder.GetContainerID()
	amqp, amqpErr := holder.MappedPort(ctx, amqpPort)
	management, managementErr := holder.MappedPort(ctx, managementPort)
	ip, ipErr := holder.ContainerIP(ctx)
	n.IP = ip
	n.AMQPAddr = net.JoinHostPort(c.engine.dialHost, amqp.Port())
	n.ManagementAddr = net.JoinHostPort(c.engine.dialHost, management.Port())
	return errors.Join(amqpErr, managementErr, ipErr)
}

// fenceIn leaves the node its peers and nothing else. DNS goes too, so peers are named in /etc/hosts.
func (n *Node) fenceIn(ctx context.Context) error {
	var addresses []string
	var hosts strings.Builder
	for _, peer := range n.cluster.Nodes {
		addresses = append(addresses, peer.IP)
		fmt.Fprintln(&hosts, peer.IP, peer.Name)
	}
	_, err := n.Shell(ctx, `printf %s "$1" >> /etc/hosts; printf %s "$2" | nft -f -`, hosts.String(), config.Firewall(addresses))
	return err
}

// Shell runs a script as root in the node's holder, which shares the broker's network and has
// nft, ip, ss and tc. The arguments are $1, $2 and so on.
func (n *Node) Shell(ctx context.Context, script string, arguments ...string) (string, error) {
	output, err := n.cluster.engine.exec(ctx, command{
		container: n.holder, arguments: append([]string{"sh", "-ec", script, "sh"}, arguments...),
	})
	if err != nil {
		return "", fmt.Errorf("`%s` in the holder of %s: %w", strings.TrimSpace(script), n.Name, err)
	}
	return strings.TrimSpace(output), nil
}
