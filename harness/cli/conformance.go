package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/conformance"
	"github.com/stoat-harness/stoat/harness/suggest"
)

func conformanceCommand() *cobra.Command {
	var (
		choice              brokerChoice
		publisher, consumer string
		patterns            bool
	)
	command := &cobra.Command{
		Use:   "conformance [go|node|python|ruby]",
		Short: "Check a publisher and a consumer against the clients' contract",
		Long: "Check a built-in client, or a publisher and a consumer of your own, against the clients' contract on a real broker.\n" +
			"Exit codes: 0 it conforms, 1 it breaks a rule, 2 bad usage, 3 the harness failed.",
		Example:           "  stoat conformance ruby\n  stoat conformance --publisher 'ruby publisher.rb' --consumer 'ruby consumer.rb'",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"go", "node", "python", "ruby"}, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(command *cobra.Command, names []string) error {
			language, err := languageToCheck(names, publisher, consumer)
			if err == nil && language == client.Ruby {
				err = harnessFailed(client.FindRuby(command.Context()))
			}
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			return choice.use(command.Context(), out, func(ctx context.Context, runtimes *client.Runtimes, broker client.Broker) error {
				fmt.Fprintf(out, "checking the %s client\n", language)
				results := conformance.Run(ctx, runtimes, language, broker)
				if patterns {
					results = append(results, conformance.RunPatterns(ctx, runtimes, language, broker)...)
				}
				// An interruption or a broker that has died fails rules too, through no fault of the client.
				if err := errors.Join(context.Cause(ctx), conformance.Ready(ctx, broker)); err != nil {
					return harnessFailed(err)
				}
				return printRules(out, results)
			})
		},
	}
	choice.addFlags(command)
	command.Flags().StringVar(&publisher, "publisher", "", "the shell `COMMAND` that runs your publisher")
	command.Flags().StringVar(&consumer, "consumer", "", "the shell `COMMAND` that runs your consumer")
	command.Flags().BoolVar(&patterns, "patterns", false, "also check what only pattern scenarios and controls ask for")
	return command
}

func languageToCheck(names []string, publisher, consumer string) (client.Language, error) {
	if len(names) == 0 && strings.TrimSpace(publisher) != "" && strings.TrimSpace(consumer) != "" {
		return client.Custom("custom", publisher, consumer), nil
	}
	if len(names) == 0 || publisher+consumer != "" {
		return client.Language{}, errors.New("give either a built-in client's name, or both --publisher and --consumer")
	}
	var known []string
	for _, language := range []client.Language{client.Go, client.Node, client.Python, client.Ruby} {
		if known = append(known, language.String()); strings.EqualFold(language.String(), names[0]) {
			return language, nil
		}
	}
	return client.Language{}, suggest.Unknown("client", names[0], known)
}

func printRules(out io.Writer, results []conformance.Result) error {
	kept := 0
	for _, result := range results {
		if result.Err == nil {
			kept++
			fmt.Fprintln(out, "✓", result.Name)
		} else {
			fmt.Fprintf(out, "✗ %s\n    %s\n", result.Name, strings.ReplaceAll(result.Err.Error(), "\n", "\n    "))
		}
	}
	fmt.Fprintf(out, "%d of %d rules kept\n", kept, len(results))
	if kept < len(results) {
		return exitError{code: exitViolated}
	}
	return nil
}
