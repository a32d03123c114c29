package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/playground"
)

// upWishes are the flags of `stoat up`.
type upWishes struct {
	nodes         int
	broker, image string
	conf, plugins []string
	freePorts     bool
}

func upCommand() *cobra.Command {
	var wishes upWishes
	var asJSON bool
	command := &cobra.Command{
		Use:   "up",
		Short: "Start a cluster to play with, and the sample clients",
		Long:  "Start a cluster that stays until `stoat down`, with a publisher and a consumer in each language.\nIf it is up already, say how to reach it.",
		Example: `  stoat up
  stoat up --nodes 1 && stoat run --up 'hello from Node'
  stoat up --broker 3.13 --conf 'net_ticktime = 5'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var status playground.Status
			up, err := findUp()
			switch {
			case err == nil && slices.ContainsFunc([]string{"nodes", "broker", "image", "conf", "plugins", "free-ports"}, command.Flags().Changed):
				return errors.New("a cluster is up already: `stoat up` alone says how to reach it, and `stoat down` removes it")
			case err == nil:
				status, err = playground.Open(ctx, up)
			case wishes.nodes < 1 || wishes.nodes > len(cluster.NodeNames()):
				return fmt.Errorf("--nodes is %d; it must be 1 to %d", wishes.nodes, len(cluster.NodeNames()))
			case errors.Is(err, cluster.ErrNotUp):
				status, err = wishes.start(ctx, command.ErrOrStderr())
			}
			if err != nil {
				return harnessFailed(err)
			}
			if asJSON {
				return printJSON(command, status)
			}
			return printStatus(command.OutOrStdout(), status)
		},
	}
	flags := command.Flags()
	flags.IntVar(&wishes.nodes, "nodes", 3, "how many nodes")
	flags.StringVar(&wishes.broker, "broker", cluster.QuorumSeries, "the RabbitMQ series or `VERSION`")
	flags.StringVar(&wishes.image, "image", "", "use this broker `IMAGE` or series")
	flags.StringArrayVar(&wishes.conf, "conf", nil, "add this `LINE` to rabbitmq.conf")
	flags.StringSliceVar(&wishes.plugins, "plugins", nil, "enable these plugins beside management")
	flags.BoolVar(&wishes.freePorts, "free-ports", false, "take any free ports, not 5672, 8000 to 8002, 3000, 4000 and 5000")
	flags.BoolVar(&asJSON, "json", false, "print the addresses as one JSON object")
	command.MarkFlagsMutuallyExclusive("broker", "image")
	return command
}

func (w upWishes) start(ctx context.Context, progress io.Writer) (status playground.Status, err error) {
	spec := cluster.Spec{Nodes: w.nodes, Plugins: strings.Join(w.plugins, ",")}
	for _, line := range w.conf {
		spec.Conf += line + "\n"
	}
	if !w.freePorts {
		if err := playground.CheckPorts(w.nodes); err != nil {
			return status, err
		}
		spec.FirstManagementPort = playground.FirstManagementPort
	}
	workshop, err := harness.Prepare(ctx, progress)
	if err != nil {
		return status, err
	}
	engine := workshop.Engine
	defer func() { err = errors.Join(err, engine.Close()) }()
	if w.image != "" {
		spec.Image, err = engine.ImageOf(ctx, w.image)
	} else {
		spec.Image, err = engine.BrokerImage(ctx, w.broker)
	}
	if err != nil {
		return status, err
	}
	booted, err := cluster.NewPool(engine).Take(ctx, spec)
	if err != nil {
		return status, err
	}
	kept, err := booted.Keep("")
	if err != nil {
		return status, err
	}
	if status, err = playground.Open(ctx, kept); err != nil {
		err = errors.Join(err, engine.Down(context.WithoutCancel(ctx), kept))
	}
	return status, err
}

func printStatus(out io.Writer, status playground.Status) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "RabbitMQ %s is up, from %s\n\n  AMQP, to any live node\t%s\n", status.Broker, status.Image, status.AMQP)
	for _, node := range cluster.NodeNames() {
		if page := status.Management[node]; page != "" {
			fmt.Fprintf(table, "  management of %s\t%s\n", node, page)
		}
	}
	for _, language := range slices.Sorted(maps.Keys(status.Publishers)) {
		fmt.Fprintf(table, "  %s publisher\t%s\n", language, status.Publishers[language])
	}
	fmt.Fprintf(table, "  login\t%s\n  what the consumers print\t%s\n", status.Credentials, status.ConsumerLog)
	for _, fault := range status.Faults {
		fmt.Fprintf(table, "  fault\t%s\n", fault)
	}
	fmt.Fprintf(table, "\nTry:\n  curl -X POST %s/publish/hello\n  stoat fault kill rabbit\n  stoat down\n", status.Publishers["go"])
	return table.Flush()
}

func hostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    playground.HostCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			up, err := findUp()
			if err != nil {
				return err
			}
			workshop, err := harness.Prepare(command.Context(), command.OutOrStdout())
			if err != nil {
				return err
			}
			return errors.Join(playground.Host(command.Context(), workshop.Engine, workshop.Runtimes, up), workshop.Engine.Close())
		},
	}
}
