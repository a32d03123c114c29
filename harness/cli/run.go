package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/budget"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/playground"
	"github.com/stoat-harness/stoat/harness/report"
)

const defaultOut = "results"

// runCommand also gets the whole command line, in which it looks for --out if the flags are bad.
func runCommand(commandLine []string) *cobra.Command {
	var options harness.Options
	var asJSON bool
	command := &cobra.Command{
		Use:   "run [NAME...]",
		Short: "Break real clusters and give a verdict",
		Long: "Set up what is missing, run scenarios on real brokers, and judge them. A NAME is a scenario's name, or any part of one.\n" +
			"Exit codes: 0 held, 1 violated, 2 bad usage, 3 inconclusive.",
		Example: `  stoat run
  stoat run 'when its leader dies' --repeat 5 --keep
  stoat run --labels 'quorum && !privileged' --shard 2/4 --out results
  stoat run --image 4.1 --image rabbitmq:4.2-management --max-stall 30s`,
		RunE: func(command *cobra.Command, names []string) error {
			options.Names, options.Progress = names, command.OutOrStdout()
			if len(names) > 0 && !command.Flags().Changed("labels") {
				options.Labels = "all"
			}
			if asJSON {
				options.Progress = command.ErrOrStderr()
			}
			if err := readyToRun(command.Context(), options); err != nil {
				harness.Refuse(options.Out, err)
				return err
			}
			summary, err := harness.RunSuite(command.Context(), options)
			if asJSON {
				err = errors.Join(err, printJSON(command, summary))
			}
			return exitAfter(summary, err)
		},
	}
	selectionFlags(command, &options, "gate")
	flags := command.Flags()
	flags.StringVar(&options.Out, "out", defaultOut, "the result folder `DIR`")
	flags.StringArrayVar(&options.Images, "image", nil, "run on this broker `IMAGE`, or a series such as 4.2; give several for a matrix")
	flags.IntVar(&options.Repeat, "repeat", 1, "run everything `N` times")
	flags.IntVar(&options.Procs, "procs", 1, "run in `N` processes at once, each with its own clusters")
	flags.BoolVar(&options.Fresh, "fresh", false, "boot a new cluster for each scenario")
	flags.BoolVar(&options.Keep, "keep", false, "leave a failed scenario's cluster up until 'stoat down'")
	flags.BoolVar(&options.Up, "up", false, "use the cluster of 'stoat up'")
	flags.BoolVar(&asJSON, "json", false, "print the summary as one JSON object, and the progress to standard error")
	for _, kind := range budget.Kinds() {
		what, _ := kind.Describe()
		flags.Func("max-"+string(kind), "fail a scenario in which "+what+" exceeds this `LIMIT`", func(text string) error {
			limit, err := kind.Parse(strings.TrimSpace(text))
			options.Budgets = append(options.Budgets, limit)
			return err
		})
	}
	command.SetFlagErrorFunc(refuseBadFlags(commandLine))
	return command
}

// refuseBadFlags also keeps an earlier run's results from standing for this one.
func refuseBadFlags(commandLine []string) func(*cobra.Command, error) error {
	return func(command *cobra.Command, err error) error {
		err = explainFlagError(command, err)
		harness.Refuse(outAmong(commandLine, command.Flag("out").DefValue), err)
		return err
	}
}

// exitAfter ends a command that ran scenarios. err says why the run did not finish.
func exitAfter(summary *report.Summary, err error) error {
	if errors.Is(err, harness.ErrUsage) {
		return err
	}
	return exitFor(summary.Verdict, err)
}

// outAmong finds --out, which may stand after the flag at which the parser gave up.
func outAmong(commandLine []string, otherwise string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	out := flags.String("out", otherwise, "")
	_ = flags.Parse(commandLine) // the first error has been reported
	return *out
}

func readyToRun(ctx context.Context, options harness.Options) error {
	if options.Repeat < 1 || options.Procs < 1 {
		return errors.New("--repeat and --procs must be 1 or more")
	}
	if !options.Up {
		return nil
	}
	up, err := findUp()
	if err != nil {
		return err
	}
	// Without its host the cluster can still serve, since a run proves it healthy.
	if status, _ := playground.Look(ctx, up); len(status.Faults) > 0 {
		return fmt.Errorf("the cluster that is up has the faults %v: undo them with `stoat fault heal`", status.Faults)
	}
	return nil
}

func findUp() (*cluster.Kept, error) {
	cache, err := harness.CacheDir()
	if err != nil {
		return nil, err
	}
	return cluster.FindUp(cache)
}
