package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/lint"
)

func lintCommand() *cobra.Command {
	var asJSON bool
	var ignored []string
	command := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Find what loses messages in definitions and rabbitmq.conf, without a broker",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			for _, rule := range ignored {
				if !slices.Contains(lint.Rules(), lint.Rule(rule)) {
					return fmt.Errorf("--ignore: there is no rule %q; the rules are %v", rule, lint.Rules())
				}
			}
			findings, err := lint.Files(paths, os.LookupEnv)
			if err != nil {
				return err
			}
			findings = slices.DeleteFunc(findings, func(f lint.Finding) bool { return slices.Contains(ignored, string(f.Rule)) })
			if asJSON {
				err = printJSON(command, map[string]any{"findings": findings})
			} else {
				err = printFindings(command.OutOrStdout(), findings)
			}
			if err == nil && len(findings) > 0 {
				return exitError{code: exitViolated}
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the findings as one JSON object")
	command.Flags().StringSliceVar(&ignored, "ignore", nil, "leave out the findings of these rules")
	return command
}

func printFindings(to io.Writer, findings []lint.Finding) error {
	out := bufio.NewWriter(to)
	for _, f := range findings {
		fmt.Fprintf(out, "%s: %s: %s\n    fix: %s\n", f.Where, f.Rule, f.Message, f.Fix)
		if f.Control != "" {
			fmt.Fprintf(out, "    control: %s\n", f.Control)
		}
	}
	fmt.Fprintf(out, "findings: %d\n", len(findings))
	return harnessFailed(out.Flush())
}
