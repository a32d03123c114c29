package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// brokerChoice is the broker of a command that tests clients and breaks no node.
type brokerChoice struct {
	image string
	up    bool
}

func (b *brokerChoice) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&b.image, "image", "", "run on this broker `IMAGE` or series, not on RabbitMQ "+cluster.QuorumSeries)
	command.Flags().BoolVar(&b.up, "up", false, "use the cluster of 'stoat up'")
}

// use gives work a new virtual host, and a context that ends on Ctrl-C.
func (b *brokerChoice) use(ctx context.Context, progress io.Writer, work func(context.Context, *client.Runtimes, client.Broker) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var kept *cluster.Kept
	if b.up {
		if b.image != "" {
			return errors.New("--up uses the broker that is running, so it takes no --image")
		}
		var err error
		if kept, err = findUp(); err != nil {
			return err
		}
		giveBack, err := kept.Borrow()
		if err != nil {
			return err
		}
		defer giveBack()
	}
	workshop, err := harness.Prepare(ctx, progress)
	if err != nil {
		return harnessFailed(err)
	}
	c, err := b.reach(ctx, progress, workshop.Engine, kept)
	if err = harnessFailed(err); err == nil {
		err = inNewVHost(ctx, c, func(broker client.Broker) error { return work(ctx, workshop.Runtimes, broker) })
	}
	return errors.Join(err, harnessFailed(workshop.Engine.Close()))
}

func (b *brokerChoice) reach(ctx context.Context, progress io.Writer, engine *cluster.Engine, kept *cluster.Kept) (_ *cluster.Cluster, err error) {
	if kept != nil {
		return engine.Attach(ctx, kept)
	}
	spec := cluster.Spec{Nodes: 1}
	if spec.Image, err = engine.ImageOf(ctx, cmp.Or(b.image, cluster.QuorumSeries)); err != nil {
		return nil, err
	}
	fmt.Fprintln(progress, "booting", spec.Image.Name)
	return engine.Boot(ctx, spec)
}

func inNewVHost(ctx context.Context, c *cluster.Cluster, work func(client.Broker) error) error {
	node := c.Nodes[0]
	host, port, _ := net.SplitHostPort(node.AMQPAddr) // the cluster made the address
	broker := client.Broker{Host: host, Username: c.Username, Password: c.Password, VHost: cluster.VHostPrefix + rand.Text()}
	broker.Port, _ = strconv.Atoi(port)
	if err := c.AddVHost(ctx, broker.VHost); err != nil {
		return harnessFailed(err)
	}
	// If this fails on a cluster that stays up, the next `stoat run --up` deletes the virtual host.
	defer func() {
		_ = node.Manage(ctx, "deleting the virtual host", func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteVhost(broker.VHost) })
	}()
	return work(broker)
}
