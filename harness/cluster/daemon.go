package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"

	"github.com/stoat-harness/stoat/harness/apt"
	"github.com/stoat-harness/stoat/harness/await"
)

// provideDaemon installs and starts the distribution's engine where the user has named and runs none.
func (e *Engine) provideDaemon(ctx context.Context) error {
	if os.Getenv("DOCKER_HOST") != "" {
		// testcontainers-go would quietly use another engine in place of one that is named and dead.
		if err := ping(ctx); err != nil {
			return fmt.Errorf("no Docker engine is in reach: %w\n%s", err, howToGetDocker())
		}
		return nil
	}
	if !apt.Usable() || ping(ctx) == nil {
		return nil
	}
	unlock, err := e.lockSetUp(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// The command knows contexts, and another run may have started the engine meanwhile.
	if exec.CommandContext(ctx, "docker", "info").Run() == nil {
		return nil
	}
	if err := apt.Provide(ctx, e.progress, "dockerd", "docker.io"); err != nil {
		return err
	}
	fmt.Fprintln(e.progress, "starting the Docker engine")
	logPath := filepath.Join(e.cacheDir, "dockerd.log")
	if err := startDaemon(logPath); err != nil {
		return fmt.Errorf("starting the Docker engine (see %s): %w", logPath, err)
	}
	return await.Until(ctx, time.Minute, "the Docker engine to start (see "+logPath+")", ping)
}

func startDaemon(logPath string) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	daemon := exec.Command("dockerd")
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		daemon = exec.Command("systemctl", "start", "docker")
	}
	daemon.Dir, daemon.Stdout, daemon.Stderr = "/", log, log
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C must not reach it
	if err := daemon.Start(); err != nil {
		return err
	}
	return daemon.Process.Release()
}

// ping avoids testcontainers-go, which remembers a failed search for an engine for good.
func ping(ctx context.Context) error {
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	defer docker.Close()
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	_, err = docker.Ping(ctx, client.PingOptions{})
	return err
}

func howToGetDocker() string {
	switch {
	case os.Getenv("DOCKER_HOST") != "":
		return "Start the engine that DOCKER_HOST names, or unset that variable."
	case runtime.GOOS == "darwin":
		return "Get one with: brew install --cask docker && open -a Docker"
	default:
		return `On Debian or Ubuntu, get one with: sudo apt-get update && sudo apt-get install -y docker.io && sudo usermod -aG docker "$USER" && newgrp docker`
	}
}

// lockSetUp keeps two runs from installing or building the same thing at once.
func (e *Engine) lockSetUp(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(e.cacheDir, "docker.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another run's set-up: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}
