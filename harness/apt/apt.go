// Package apt installs the distribution's packages where stoat is root on Debian or Ubuntu.
package apt

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Usable says whether this process may install packages.
func Usable() bool {
	_, err := os.Stat("/etc/debian_version")
	return err == nil && os.Geteuid() == 0
}

// Provide installs packages unless the program is on the path.
func Provide(ctx context.Context, progress io.Writer, program string, packages ...string) error {
	if _, err := exec.LookPath(program); err == nil {
		return nil
	}
	return Install(ctx, progress, packages...)
}

// Install installs packages or, where it may not, returns the command that does.
func Install(ctx context.Context, progress io.Writer, packages ...string) error {
	names := strings.Join(packages, " ")
	if !Usable() {
		return fmt.Errorf("missing %s; on Debian or Ubuntu run: sudo apt-get update && sudo apt-get install -y %[1]s", names)
	}
	fmt.Fprintln(progress, "installing", names)
	// One dead third-party source fails the update, so only the install decides.
	script := `apt-get update -qq; apt-get install -qq -y -o DPkg::Lock::Timeout=120 "$@"`
	install := exec.CommandContext(ctx, "sh", append([]string{"-c", script, "sh"}, packages...)...)
	install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("apt-get install %s: %w\n%s", names, err, output)
	}
	return nil
}
