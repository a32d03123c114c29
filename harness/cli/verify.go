package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/verify"
)

func verifyCommand(commandLine []string) *cobra.Command {
	var options verify.Options
	var plan app.Plan
	var asJSON bool
	command := &cobra.Command{
		Use:   "verify",
		Short: "Try your own definitions, configuration and applications under faults",
		Long: "Load your files into a cluster of stoat's own, send messages to each queue, break things, and say what was lost and what to change.\n" +
			"No host that the files name is contacted. Exit codes: 0 held, 1 violated, 2 bad input or usage, 3 inconclusive.",
		Example: `  stoat verify --definitions definitions.json --conf rabbitmq.conf
  stoat verify --definitions definitions.json --faults kill,partition --skip scratch
  stoat verify --definitions definitions.json --image 3.13 --upgrade-to 4.2 --as-quorum
  stoat verify --app 'node worker.js' --app 'python3 api.py' --drive ./load.sh
  stoat verify --compose compose.yaml --broker-service rabbitmq --drive ./load.sh`,
		Args: func(_ *cobra.Command, stray []string) error {
			if len(stray) == 0 {
				return nil
			}
			// The words are not repeated, since they may be part of a command that holds a secret.
			err := errors.New("verify takes only flags: put a command of several words in quotes, as in --app 'node worker.js'")
			harness.Refuse(options.Out, err)
			return err
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Progress = command.OutOrStdout(); asJSON {
				options.Progress = command.ErrOrStderr()
			}
			var err error
			if options.Applications, err = verify.NewApplications(command.Context(), plan); err != nil {
				harness.Refuse(options.Out, err)
				return err
			}
			outcome, err := verify.Run(command.Context(), options)
			if errors.Is(err, harness.ErrUsage) {
				return errors.New(strings.TrimPrefix(err.Error(), harness.ErrUsage.Error()+": "))
			}
			if asJSON {
				err = errors.Join(err, printJSON(command, outcome))
			}
			return exitFor(outcome.Verdict, err)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Definitions, "definitions", "", "a definitions export `FILE`, of a whole broker or of one virtual host")
	flags.StringVar(&options.Conf, "conf", "", "a rabbitmq.conf `FILE`; its $(VARIABLES) come from the environment")
	flags.StringArrayVar(&plan.Commands, "app", nil, "an application's `COMMAND`, which gets AMQP_URL and is started again when it exits; may be repeated")
	flags.IntVar(&plan.Listen, "listen", 0, "serve applications whose broker address is fixed, on this `PORT` of 127.0.0.1")
	flags.StringVar(&plan.Compose, "compose", "", "run the Compose project in this `FILE`")
	flags.StringVar(&plan.BrokerService, "broker-service", "", "the `NAME` of the Compose service that stoat stands in for")
	flags.StringVar(&plan.Drive, "drive", "", "a `COMMAND` that puts load on the applications, and may print a token for each request that was accepted")
	flags.DurationVar(&plan.Patience, "patience", app.DefaultPatience, "how long an application may take to start or to recover")
	flags.StringVar(&options.Image, "image", "", "the broker's `IMAGE`, or a series such as 4.2 (default: the series that the export names)")
	flags.IntVar(&options.Nodes, "nodes", 3, "a cluster of `N` nodes, 1 to 3")
	flags.StringSliceVar(&options.Faults, "faults", nil, "only these `FAULTS` of "+strings.Join(verify.Faults(), ", ")+", and for applications "+verify.KillApp)
	flags.StringArrayVar(&options.Skip, "skip", nil, "leave out this `QUEUE`, as VHOST/NAME outside the default virtual host; may be repeated")
	flags.StringVar(&options.UpgradeTo, "upgrade-to", "", "rehearse a rolling upgrade to this `IMAGE` or series")
	flags.BoolVar(&options.AsQuorum, "as-quorum", false, "try the mirrored queues as quorum queues")
	flags.StringVar(&options.Out, "out", defaultOut, "the result folder `DIR`")
	flags.BoolVar(&asJSON, "json", false, "print the summary and the table as one JSON object, and the progress to standard error")
	completeFlag(command, "faults", append(verify.Faults(), verify.KillApp)...)
	command.SetFlagErrorFunc(refuseBadFlags(commandLine))
	return command
}
