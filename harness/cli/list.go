package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/lineup"
)

func listCommand() *cobra.Command {
	var options harness.Options
	var asJSON bool
	command := &cobra.Command{
		Use:     "list [NAME...]",
		Short:   "List the scenarios and their labels",
		Example: "  stoat list\n  stoat list partition\n  stoat list --labels gate --shard 1/2 --json",
		RunE: func(command *cobra.Command, names []string) error {
			options.Names = names
			scenarios, err := harness.List(options)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(command, map[string]any{"scenarios": scenarios})
			}
			for _, scenario := range scenarios {
				fmt.Fprintf(command.OutOrStdout(), "%s  [%s]\n", scenario.Name, strings.Join(scenario.Labels, ", "))
			}
			return nil
		},
	}
	selectionFlags(command, &options, "all")
	command.Flags().BoolVar(&asJSON, "json", false, "print the scenarios as one JSON object")
	return command
}

// selectionFlags are how run and list choose scenarios, with completion for names and labels.
func selectionFlags(command *cobra.Command, options *harness.Options, defaultLabels string) {
	command.Flags().StringVar(&options.Labels, "labels", defaultLabels, "a Ginkgo label `FILTER`, or all")
	command.Flags().StringVar(&options.Shard, "shard", "", "take part `I/N` of the scenarios, such as 2/4")
	completing := func(words func([]lineup.Scenario) []string) cobra.CompletionFunc {
		return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			all, _ := harness.List(harness.Options{}) // a shell has nowhere to show an error
			return words(all), cobra.ShellCompDirectiveNoFileComp
		}
	}
	command.ValidArgsFunction = completing(lineup.Names)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("labels", completing(lineup.Labels)))
}
