package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/interop"
	"github.com/stoat-harness/stoat/harness/report"
)

type interopOptions struct {
	brokerChoice
	out, writeBaseline string
	clients, baselines []string
}

// interopCommand also gets the whole command line, in which it looks for --out if the flags are bad.
func interopCommand(commandLine []string) *cobra.Command {
	var options interopOptions
	command := &cobra.Command{
		Use:   "interop [CASE...]",
		Short: "Send typed values from every client to every client",
		Long: "Send typed values through a real broker from every client to every client, and compare what arrives with each\n" +
			"library's baseline of known differences. A CASE is any part of a case's name.\n" +
			"Exit codes: 0 no new difference, 1 a new difference, 2 bad usage, 3 the harness failed.",
		Example: `  stoat interop --out results
  stoat interop int64 timestamp
  stoat interop --client 'python=.venv/bin/python "$STOAT_SOURCES/publishers/python/adapter.py"'
  stoat interop --client 'java=java -jar adapter.jar' --write-baseline ours.json`,
		RunE: func(command *cobra.Command, names []string) error {
			return options.run(command.Context(), command.OutOrStdout(), names)
		},
	}
	options.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&options.out, "out", defaultOut, "the result folder `DIR`")
	flags.StringArrayVar(&options.clients, "client", nil, "add a client, or replace a built-in one: `NAME=COMMAND`")
	flags.StringArrayVar(&options.baselines, "baseline", nil, "for the libraries that this `FILE` names, use it in place of stoat's baselines")
	flags.StringVar(&options.writeBaseline, "write-baseline", "", "write what this run found to a baseline `FILE`, for review")
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return errors.Join(explainFlagError(command, err), removeMatrix(outAmong(commandLine, defaultOut)))
	})
	return command
}

// removeMatrix keeps an earlier result from being taken for this run's.
func removeMatrix(dir string) error {
	err := os.Remove(filepath.Join(dir, interop.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, page := range []string{report.PageFile, report.MarkdownFile} {
		_ = os.Remove(filepath.Join(dir, page)) // a folder that refuses this has refused above
	}
	return err
}

func (o *interopOptions) run(ctx context.Context, out io.Writer, names []string) error {
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	lock := flock.New(filepath.Join(o.out, ".lock"))
	if locked, err := lock.TryLock(); !locked {
		return errors.Join(fmt.Errorf("cannot lock %s; if another run is writing there, give this one another --out", o.out), err)
	}
	defer lock.Close()
	staleErr := removeMatrix(o.out)
	own, clientsErr := ownClients(o.clients)
	known, baselinesErr := o.knownDifferences()
	_, casesErr := interop.Choose(interop.Cases(""), names...)
	if err := errors.Join(staleErr, clientsErr, baselinesErr, casesErr); err != nil {
		return err
	}
	return o.use(ctx, out, func(ctx context.Context, runtimes *client.Runtimes, broker client.Broker) error {
		cases, _ := interop.Choose(interop.Cases(broker.Username), names...) // the names have been checked
		clients := interop.Clients(ctx, runtimes)
		for _, language := range own {
			clients = slices.DeleteFunc(clients, func(c interop.Client) bool { return c.Name == language.String() })
			clients = append(clients, interop.NewClient(runtimes, language))
		}
		matrix, err := interop.Run(ctx, broker, clients, cases)
		if err != nil {
			return harnessFailed(err)
		}
		return o.conclude(out, matrix, matrix.Judge(known))
	})
}

func ownClients(flags []string) (languages []client.Language, err error) {
	taken := []string{interop.Reference}
	for _, flag := range flags {
		name, command, _ := strings.Cut(flag, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if !regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,31}$`).MatchString(name) || strings.TrimSpace(command) == "" {
			return nil, errors.New("--client takes NAME=COMMAND, with a NAME of up to 32 letters, digits, dots and dashes")
		}
		if slices.Contains(taken, name) {
			return nil, fmt.Errorf("--client: the name %s is taken", name)
		}
		taken, languages = append(taken, name), append(languages, client.CustomAdapter(name, command))
	}
	return languages, nil
}

func (o *interopOptions) knownDifferences() (interop.Baselines, error) {
	if _, err := os.Stat(filepath.Dir(o.writeBaseline)); err != nil {
		return nil, fmt.Errorf("--write-baseline: %w", err)
	}
	known, err := interop.Reviewed()
	if err != nil {
		return nil, harnessFailed(err)
	}
	return known.With(o.baselines...)
}

func (o *interopOptions) conclude(out io.Writer, matrix *interop.Matrix, proposed interop.Baselines) error {
	matrix.Print(out)
	scenarios, err := report.Load(o.out)
	if err != nil {
		scenarios = nil // the folder holds no run to share the page with
	}
	if err = matrix.Save(filepath.Join(o.out, interop.File)); err == nil {
		err = report.Render(o.out, scenarios)
	}
	if err == nil {
		fmt.Fprintln(out, "report:", filepath.Join(o.out, report.PageFile))
	}
	if err == nil && o.writeBaseline != "" {
		if err = proposed.Save(o.writeBaseline); err == nil {
			fmt.Fprintf(out, "review %s, and then pass it as --baseline\n", o.writeBaseline)
		}
	}
	if len(matrix.New()) == 0 {
		return harnessFailed(err)
	}
	if o.writeBaseline == "" {
		fmt.Fprintln(out, "to accept them: --write-baseline FILE, review it, and then pass it as --baseline")
	}
	return exitError{exitViolated, err}
}
