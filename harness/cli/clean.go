package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/cluster"
)

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Remove the clusters that `up` and `run --keep` left",
		Example: "  stoat down",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withEngine(command, func(engine *cluster.Engine, cache string) error {
				all, err := cluster.KeptClusters(cache)
				if slices.ContainsFunc(all, (*cluster.Kept).Borrowed) {
					return errors.New("a run is using the cluster that is up: end that run first")
				}
				if err == nil && len(all) == 0 {
					fmt.Fprintln(command.OutOrStdout(), "no cluster is up")
				}
				for _, kept := range all {
					if err := engine.Down(command.Context(), kept); err != nil {
						return err
					}
					fmt.Fprintln(command.OutOrStdout(), "removed", kept.Name)
				}
				return err
			})
		},
	}
}

func cleanCommand() *cobra.Command {
	var all, images, asJSON bool
	command := &cobra.Command{
		Use:   "clean",
		Short: "Remove what stoat left in Docker, and nothing else",
		Long: "Remove the containers, volumes and networks of runs that have ended, and the clusters that were left up.\n" +
			"Those of a run that is alive, or that another user or machine started, stay unless --all is given.",
		Example: "  stoat clean\n  stoat clean --all --images",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withEngine(command, func(engine *cluster.Engine, _ string) error {
				runs, err := engine.Clean(command.Context(), all)
				var removed []string
				if images && err == nil {
					removed, err = engine.RemoveImages(command.Context())
				}
				if asJSON {
					return errors.Join(err, printJSON(command, map[string]any{"runs": runs, "images": append([]string{}, removed...)}))
				}
				out := command.OutOrStdout()
				for _, run := range runs {
					if run.Spared != "" {
						fmt.Fprintf(out, "left the %d things of run %s: %s (--all removes them)\n", run.Things, run.Run, run.Spared)
					} else {
						fmt.Fprintf(out, "removed the %d things of run %s\n", run.Things, run.Run)
					}
				}
				for _, image := range removed {
					fmt.Fprintln(out, "removed the image", image)
				}
				if err == nil && len(runs)+len(removed) == 0 {
					fmt.Fprintln(out, "there is nothing to remove")
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&all, "all", false, "also remove the things of runs that may be alive")
	command.Flags().BoolVar(&images, "images", false, "also remove the images that stoat built")
	command.Flags().BoolVar(&asJSON, "json", false, "print what was found as one JSON object")
	return command
}

func withEngine(command *cobra.Command, work func(engine *cluster.Engine, cache string) error) error {
	cache, err := harness.CacheDir()
	if err != nil {
		return harnessFailed(err)
	}
	engine, err := cluster.Reach(command.Context(), cache)
	if err != nil {
		return harnessFailed(err)
	}
	return harnessFailed(errors.Join(work(engine, cache), engine.Close()))
}
