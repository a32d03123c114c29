package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"golang.org/x/mod/semver"

	"github.com/stoat-harness/stoat/harness/skeleton"
)

func initCommand() *cobra.Command {
	var wanted skeleton.Module
	command := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Start a Go module with a scenario, a fault and a check of your own",
		Example: "  stoat init chaos\n  stoat init chaos --module example.com/shop/chaos --checkout ~/src/stoat",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			absolute, err := filepath.Abs(dir)
			if err != nil {
				return err
			}
			wanted.Path = cmp.Or(wanted.Path, strings.Join(strings.Fields(filepath.Base(absolute)), "-"))
			// A build from a checkout has a version that no proxy may know.
			if version := stoatVersion(); semver.IsValid(version) && semver.Prerelease(version)+semver.Build(version) == "" {
				wanted.Version = version
			}
			written, err := wanted.Write(dir)
			if err == nil {
				fmt.Fprintf(command.OutOrStdout(), "wrote %s\n\nNext:\n  cd %s\n  go mod tidy\n  go run . run\n", strings.Join(written, ", "), shellescape.Quote(dir))
			}
			return err
		},
	}
	command.Flags().StringVar(&wanted.Path, "module", "", "the module's `PATH` (default: the folder's name)")
	command.Flags().StringVar(&wanted.Checkout, "checkout", "", "import stoat from this `DIR`, not from a release")
	return command
}
