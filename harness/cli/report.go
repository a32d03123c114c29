package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/report"
)

func reportCommand() *cobra.Command {
	var (
		out    string
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Write report.html and summary.md, merging shards",
		Long: "Write report.html and summary.md for a result folder, or merge several into --out.\n" +
			"A shard that is missing or given twice makes the result inconclusive.\n" +
			"Exit codes: 0 held, 1 violated, 2 bad input or usage, 3 inconclusive.",
		Example:           "  stoat report results\n  stoat report shards/* --out results",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, dirs []string) (err error) {
			var summary *report.Summary
			switch {
			case out != "":
				summary, err = report.Merge(out, dirs...)
			case len(dirs) == 1:
				out = dirs[0]
				summary, err = report.Whole(out)
			default:
				err = errors.New("several folders need --out, the folder for the merged result")
			}
			if err != nil {
				return err
			}
			conclusion, err := report.Publish(out, summary)
			switch {
			case conclusion == nil:
				return err
			case err != nil: // there is no page to point to
			case asJSON:
				err = printJSON(command, conclusion)
			default:
				conclusion.Print(command.OutOrStdout())
			}
			return exitFor(conclusion.Verdict, err)
		},
	}
	command.Flags().StringVar(&out, "out", "", "merge into this `DIR`, with a copy of every history and log")
	command.Flags().BoolVar(&asJSON, "json", false, "print the conclusion as one JSON object")
	return command
}
