package cli

import (
	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
)

func setupCommand() *cobra.Command {
	var versions []string
	command := &cobra.Command{
		Use:     "setup",
		Short:   "Get the clients' libraries, a Docker engine and the broker images",
		Example: "  stoat setup\n  STOAT_IMAGES=local stoat setup --broker 4.1",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			workshop, err := harness.Prepare(command.Context(), command.OutOrStdout(), versions...)
			if err == nil {
				err = workshop.Engine.Close()
			}
			return harnessFailed(err)
		},
	}
	command.Flags().StringSliceVar(&versions, "broker", harness.DefaultVersions(), "the RabbitMQ series or `VERSION` to get an image of")
	return command
}
