package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/playground"
)

const healWord = "heal"

func faultCommand() *cobra.Command {
	var asJSON bool
	var lasting time.Duration
	var catalogue strings.Builder
	words := []string{cobra.CompletionWithDesc(healWord, "undo every fault")}
	for _, entry := range fault.Catalogue() {
		fmt.Fprintf(&catalogue, "  %-28s%s\n", entry.Name+" "+entry.Takes, entry.About)
		words = append(words, cobra.CompletionWithDesc(entry.Name, entry.About))
	}
	command := &cobra.Command{
		Use:   "fault FAULT [TARGET...]",
		Short: "Break the cluster that is up, or heal it",
		Long: "Break the cluster of `stoat up`, and print the evidence. A fault lasts until `stoat fault heal`.\n\n" +
			catalogue.String() + "\nThe nodes are " + strings.Join(cluster.NodeNames(), ", ") + ".",
		Example: "  stoat fault kill rabbit\n  stoat fault heal\n  stoat fault pause mirror-1 --for 20s",
		ValidArgsFunction: func(_ *cobra.Command, before []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(before) > 0 {
				return cluster.NodeNames(), cobra.ShellCompDirectiveNoFileComp
			}
			return words, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, words []string) error {
			if len(words) == 0 && asJSON {
				return printJSON(command, map[string]any{"faults": fault.Catalogue()})
			} else if len(words) == 0 {
				return command.Help()
			}
			up, err := targetOf(words, lasting)
			if err != nil {
				return err
			}
			done := faultOutcome{Healed: []playground.Injected{}}
			if err := done.play(command, up, words, lasting, asJSON); err != nil {
				return harnessFailed(err)
			}
			if asJSON {
				return printJSON(command, done)
			}
			return nil
		},
	}
	command.Flags().DurationVar(&lasting, "for", 0, "heal the cluster after this long, or at Ctrl-C")
	command.Flags().BoolVar(&asJSON, "json", false, "print what was done as one JSON object")
	return command
}

// targetOf finds the cluster. A typo is pointed out first, since that needs none.
func targetOf(words []string, lasting time.Duration) (up *cluster.Kept, err error) {
	switch {
	case lasting < 0:
		return nil, errors.New("--for is negative")
	case words[0] == healWord && len(words) > 1:
		return nil, errors.New("`stoat fault heal` undoes every fault, and takes no target")
	case words[0] == healWord:
		return findUp()
	}
	if _, err = fault.Lookup(words[0], words[1:], cluster.NodeNames()); err == nil {
		up, err = findUp()
	}
	if err == nil {
		_, err = playground.Lookup(up, words)
	}
	return up, err
}

type faultOutcome struct {
	Injected *playground.Injected  `json:"injected,omitzero"`
	Healed   []playground.Injected `json:"healed"`
}

func (o *faultOutcome) play(command *cobra.Command, up *cluster.Kept, words []string, lasting time.Duration, asJSON bool) error {
	ctx, out := command.Context(), command.OutOrStdout()
	if asJSON {
		out = command.ErrOrStderr()
	}
	if words[0] != healWord {
		fmt.Fprintf(command.ErrOrStderr(), "injecting %s, and waiting for its evidence\n", strings.Join(words, " "))
		if err := o.inject(ctx, out, up, words, lasting); err != nil || lasting == 0 {
			return err
		}
	}
	healed, err := playground.Heal(ctx, up)
	if o.Healed = append(o.Healed, healed...); err == nil && len(healed) == 0 {
		fmt.Fprintln(out, "there is no fault to heal")
	}
	for _, injected := range healed {
		fmt.Fprintln(out, "healed", injected)
	}
	return err
}

// inject returns when the fault has lasted long enough. An early Ctrl-C waits for the evidence, so that the heal still comes.
func (o *faultOutcome) inject(ctx context.Context, out io.Writer, up *cluster.Kept, words []string, lasting time.Duration) error {
	interrupted := ctx
	if lasting > 0 {
		var stop func()
		interrupted, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(interrupted, stop) // a second Ctrl-C ends the process
	}
	injected, err := playground.Inject(ctx, up, words)
	if err != nil {
		return err
	}
	o.Injected = &injected
	fmt.Fprintf(out, "%s: %s\n", injected, injected.Evidence)
	if lasting == 0 {
		fmt.Fprintln(out, "undo it with: stoat fault heal")
	}
	select {
	case <-interrupted.Done():
	case <-time.After(lasting):
	}
	return nil
}
