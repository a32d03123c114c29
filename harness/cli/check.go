package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/report"
)

func checkCommand() *cobra.Command {
	var (
		asJSON  bool
		explain []string
	)
	command := &cobra.Command{
		Use:   "check FILE",
		Short: "Judge a recorded history",
		Long: "Judge a recorded history. FILE holds JSON Lines, may end in .zst or .gz, and is - for standard input.\n" +
			"Exit codes: 0 held, 1 violated, 2 bad input or usage, 3 inconclusive.",
		Example: "  stoat check history.jsonl\n  stoat check history.jsonl.zst --explain go-publisher-1-7",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			// The heap holds almost no pointers, so collecting often is cheap and keeps the peak low.
			debug.SetGCPercent(20)
			var result *check.Result
			if args[0] == "-" {
				result, err = check.Judge(command.InOrStdin(), explain...)
			} else {
				result, err = check.File(args[0], explain...)
			}
			if err != nil {
				return err
			}
			switch out := command.OutOrStdout(); {
			case asJSON:
				err = printJSON(command, result)
			case len(explain) > 0:
				report.Explanations(out, result)
			default:
				report.Checks(out, result)
			}
			return exitFor(result.Verdict, err)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as one JSON object")
	command.Flags().StringArrayVar(&explain, "explain", nil, "tell the story of the message with this `ID`")
	return command
}
