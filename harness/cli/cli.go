// Package cli is the stoat command. A program that imports its own scenarios and calls Main gets it whole.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// The exit codes of every command that judges.
const (
	exitHeld         = 0
	exitViolated     = 1
	exitBadInput     = 2
	exitInconclusive = 3
)

// exitError ends the command with a code. Any other error is bad input or usage.
type exitError struct {
	code  int
	cause error // nil when the command has already said all there is to say
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// Main runs the command line and exits.
func Main() { os.Exit(exitCode(rootCommand(os.Args[1:]).Execute())) }

func rootCommand(commandLine []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "stoat",
		Short:         "When RabbitMQ fails, do my messages survive?",
		Example:       "  stoat doctor    # is this machine ready?\n  stoat run       # the release gate\n  stoat up        # a cluster to play with",
		Version:       stoatVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(commandLine)
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(runCommand(commandLine), listCommand(), upCommand(), hostCommand(), faultCommand(), downCommand())
	root.AddCommand(doctorCommand(), cleanCommand(), initCommand(), versionCommand())
	root.AddCommand(setupCommand(), checkCommand(), reportCommand(), compareCommand(), lintCommand())
	root.AddCommand(interopCommand(commandLine), conformanceCommand())
	root.AddCommand(verifyCommand(commandLine))
	root.AddCommand(soakCommand(), replayCommand(), shrinkCommand())
	return root
}

func exitCode(err error) int {
	if err == nil {
		return exitHeld
	}
	exit := exitError{code: exitBadInput, cause: err}
	errors.As(err, &exit)
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "stoat:", exit.cause)
	}
	return exit.code
}
