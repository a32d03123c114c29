package cli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/suggest"
)

// harnessFailed marks an error, if there is one, as no fault of the command line.
func harnessFailed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitInconclusive, err}
}

// exitFor ends a command with its verdict's exit code. A failure of stoat's own spoils a pass, and hides no violation.
func exitFor(verdict check.Verdict, failure error) error {
	switch {
	case verdict == check.Violated:
		return exitError{exitViolated, failure}
	case verdict == check.Held && failure == nil:
		return nil
	default:
		return exitError{exitInconclusive, failure}
	}
}

func printJSON(command *cobra.Command, value any) error {
	return harnessFailed(json.NewEncoder(command.OutOrStdout()).Encode(value))
}

// explainFlagError suggests a flag for one that is not known. Cobra does that only for commands.
func explainFlagError(command *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown || unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	return suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), known)
}
