package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/stoat-harness/stoat/harness/apt"
)

const standInLabel = "stoat.stand-in"

// bootstrapScript writes a minimal system of this machine's own distribution, from its own apt sources.
const bootstrapScript = `
. /etc/os-release
sources=/etc/apt/sources.list.d/$ID.sources
[ -s "$sources" ] || sources=/etc/apt/sources.list
exec mmdebstrap --quiet --variant=essential --include="$1" "$VERSION_CODENAME" "$2" "$sources"`

func baseImageName() string { return "stoat-base:" + recipeHash() }

// bootstrapBase makes, without a registry, the image that serves as holder and as the stand-ins' base.
func (e *Engine) bootstrapBase(ctx context.Context) error {
	if err := apt.Provide(ctx, e.progress, "mmdebstrap", "mmdebstrap"); err != nil {
		return err
	}
	fmt.Fprintln(e.progress, "building", baseImageName())
	dir, err := e.scratchDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tarPath := filepath.Join(dir, "root.tar")
	if err := runOnHost(ctx, "sh", "-ec", bootstrapScript, "sh", holderPackages, tarPath); err != nil {
		return fmt.Errorf("mmdebstrap: %w", err)
	}
	tar, err := os.Open(tarPath)
	if err != nil {
		return err
	}
	defer tar.Close()
	imported, err := e.docker.ImageImport(ctx, client.ImageImportSource{Source: tar, SourceName: "-"}, baseImageName(),
		client.ImageImportOptions{Changes: []string{"LABEL " + standInLabel + "=true"}})
	if err != nil {
		return err
	}
	return outcome(imported)
}

// buildStandIn packs conda-forge's build of a RabbitMQ release.
func (e *Engine) buildStandIn(ctx context.Context, name, version string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return errors.New("micromamba is missing; stand-in images need it on the path to get RabbitMQ from conda-forge")
	}
	if _, err := e.docker.ImageInspect(ctx, baseImageName()); err != nil {
		if err := e.bootstrapBase(ctx); err != nil {
			return err
		}
	}
	fmt.Fprintln(e.progress, "building", name)
	return e.build(ctx, name, "stand-in", map[string]*string{"BASE": new(baseImageName())}, func(dir string) error {
		release := filepath.Join(dir, "release")
		err := runOnHost(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", release, "--relocate-prefix", "/opt/release",
			"--override-channels", "--channel", "conda-forge", "rabbitmq-server="+version)
		if err != nil {
			return fmt.Errorf("micromamba create rabbitmq-server=%s: %w", version, err)
		}
		// A third of the release, and the broker reads none of it.
		return errors.Join(os.RemoveAll(release+"/lib/perl5"), os.RemoveAll(release+"/include"), os.RemoveAll(release+"/man"))
	})
}

func runOnHost(ctx context.Context, program string, arguments ...string) error {
	process := exec.CommandContext(ctx, program, arguments...)
	// Asked to stop, mmdebstrap removes its half-built system; killed, it cannot.
	process.Cancel, process.WaitDelay = func() error { return process.Process.Signal(os.Interrupt) }, 30*time.Second
	if output, err := process.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(string(output)))
	}
	return nil
}

// lastLines is as much of a program's output as belongs in an error.
func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-25):], "\n")
}
