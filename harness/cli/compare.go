package cli

import (
	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/report"
)

func compareCommand() *cobra.Command {
	var asJSON, all bool
	command := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Show what changed between two runs",
		Long: "Show what changed between two result folders. A regression is a new violation, a scenario that\n" +
			"newly does not pass, or one that went missing. Stalls, resync time, latency and repeats are shown\n" +
			"where they changed by more than noise, and never fail the comparison.\n" +
			"Exit codes: 0 no regression, 1 regressed, 2 bad input or usage, 3 inconclusive.",
		Example:           "  stoat compare results-4.1 results-4.2\n  stoat compare main branch --json",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, dirs []string) error {
			comparison, err := report.Compare(dirs[0], dirs[1])
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(command, comparison)
			} else {
				comparison.Print(command.OutOrStdout(), all)
			}
			return exitFor(comparison.Verdict, err)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the comparison as one JSON object")
	command.Flags().BoolVar(&all, "all", false, "also show the figures that are within noise")
	return command
}
