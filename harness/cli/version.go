package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/skeleton"
)

// release is set by the linker in an archive's binary.
var release string

// stoatVersion is that of the harness, also in a user's own program.
func stoatVersion() string {
	var version string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == skeleton.StoatModule && module.Replace == nil {
				version = module.Version
			}
		}
	}
	return cmp.Or(release, version, "(devel)")
}

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print stoat's version",
		Example: "  stoat version --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return printJSON(command, map[string]any{
					"version": stoatVersion(), "go": runtime.Version(), "platform": platform,
					"history_format": history.Format, "summary_format": report.SummaryFormat, "plan_format": plan.Format,
				})
			}
			_, err := fmt.Fprintln(command.OutOrStdout(), "stoat", stoatVersion(), runtime.Version(), platform)
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print it as one JSON object, with the file formats' versions")
	return command
}
