package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what this machine lacks, and how to get it",
		Long:    "Say what this machine lacks, and how to get it. Exit codes: 0 ready, 3 something is missing.",
		Example: "  stoat doctor\n  stoat doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cache, err := harness.CacheDir()
			if err != nil {
				return harnessFailed(err)
			}
			ctx, cancel := context.WithTimeout(command.Context(), 30*time.Second)
			defer cancel()
			findings := doctor.Examine(ctx, cache, harness.DefaultVersions())
			ready := !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.State == doctor.Missing })
			if asJSON {
				err = printJSON(command, map[string]any{"ready": ready, "findings": findings})
			} else {
				printDiagnosis(command, findings, ready)
			}
			if !ready {
				return exitError{exitInconclusive, err}
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the findings as one JSON object")
	return command
}

func printDiagnosis(command *cobra.Command, findings []doctor.Finding, ready bool) {
	out, marks := command.OutOrStdout(), map[doctor.State]string{doctor.OK: "✓", doctor.Warning: "!", doctor.Missing: "✗"}
	for _, finding := range findings {
		fmt.Fprintf(out, "%s %-15s%s\n", marks[finding.State], finding.Name, finding.Detail)
		if finding.Fix != "" {
			fmt.Fprintf(out, "%17sfix: %s\n", "", finding.Fix)
		}
	}
	if ready {
		fmt.Fprintln(out, "ready for `stoat run`")
	}
}
