package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

func runCommand() *cobra.Command {
	var options harness.Options
	command := &cobra.Command{
		Use:   "run [NAME...]",
		Short: "Break real clusters and give a verdict",
		Long: "Set up what is missing, run scenarios on real brokers, and judge them. A NAME is any part of a scenario's name.\n" +
			"Exit codes: 0 held, 1 violated, 2 bad usage, 3 inconclusive.",
		Example: "  stoat run\n  stoat run --labels 'quorum && !privileged' --out results\n  stoat run 'when its leader dies'",
		RunE: func(command *cobra.Command, names []string) error {
			options.Names, options.Progress = names, command.OutOrStdout()
			if len(names) > 0 && !command.Flags().Changed("labels") {
				options.Labels = "all"
			}
			summary, err := harness.RunSuite(command.Context(), options)
			switch {
			case errors.Is(err, harness.ErrUsage):
				return err
			case err != nil && summary.Verdict == check.Violated:
				return exitError{exitViolated, err}
			case err != nil:
				return exitError{exitInconclusive, err}
			}
			return exitFor(summary.Verdict)
		},
	}
	command.Flags().StringVar(&options.Labels, "labels", "gate", "a Ginkgo label `FILTER`, or all")
	command.Flags().StringVar(&options.Out, "out", "results", "the result folder `DIR`")
	return command
}
