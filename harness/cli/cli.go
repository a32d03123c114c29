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
	addGroup(root, "Run scenarios", runCommand(commandLine), listCommand(), interopCommand(commandLine), conformanceCommand(), initCommand())
	addGroup(root, "Try your own system", verifyCommand(commandLine), lintCommand())
	addGroup(root, "Search for failures", soakCommand(commandLine), replayCommand(commandLine), shrinkCommand())
	addGroup(root, "Read results", checkCommand(), reportCommand(), compareCommand())
	addGroup(root, "Play with a cluster", upCommand(), hostCommand(), faultCommand(), downCommand())
	addGroup(root, "Look after the machine", doctorCommand(), setupCommand(), cleanCommand(), versionCommand())
	return root
}

// addGroup adds commands under a title in the help. One that gets too few or too many arguments shows its usage.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		if validate := command.Args; validate != nil {
			command.Args = func(command *cobra.Command, arguments []string) error {
				if err := validate(command, arguments); err != nil {
					return fmt.Errorf("%w; the usage is `%s`", err, command.UseLine())
				}
				return nil
			}
		}
		command.GroupID = title
		root.AddCommand(command)
	}
}

// completeFlag has the shell offer a flag's values, and no files.
func completeFlag[Word ~string](command *cobra.Command, flag string, values ...Word) {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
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
