package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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
	bounded, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if exec.CommandContext(bounded, "docker", "info").Run() == nil {
		return nil
	}
	if err := apt.Provide(ctx, e.progress, "dockerd", "docker.io"); err != nil {
		return err
	}
	fmt.Fprintln(e.progress, "starting the Docker engine")
	logPath := filepath.Join(e.cacheDir, "dockerd.log")
	ended, err := startDaemon(logPath)
	if err != nil {
		return fmt.Errorf("starting the Docker engine: %w", err)
	}
	return await.Until(ctx, 2*time.Minute, "the Docker engine to start (see "+logPath+")", func(ctx context.Context) error {
		select {
		case err := <-ended:
			if err != nil && ping(ctx) != nil {
				log, _ := os.ReadFile(logPath)
				return await.Hopeless(fmt.Errorf("%w\n%s", err, lastLines(string(log))))
			}
		default:
		}
		return ping(ctx)
	})
}

func startDaemon(logPath string) (ended chan error, err error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	daemon := exec.Command("systemctl", "start", "docker")
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		daemon = exec.Command("dockerd")
		removeStalePid("/run/docker.pid", "dockerd")
		removeStalePid("/run/docker/containerd/containerd.pid", "containerd")
	}
	daemon.Dir, daemon.Stdout, daemon.Stderr = "/", log, log
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C must not reach it
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	ended = make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	return ended, nil
}

// removeStalePid clears up after an engine that was killed. dockerd takes any process with that id for a running engine.
func removeStalePid(path, program string) {
	pid, _ := os.ReadFile(path)
	stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
	if _, state, found := strings.Cut(string(stat), "("+program+") "); !found || strings.HasPrefix(state, "Z") {
		_ = os.Remove(path) // most often there is none
	}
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

// useContext is for Colima and the like: testcontainers-go tries the usual sockets, and reads no Docker context.
const useContext = `If the docker command works: export DOCKER_HOST="$(docker context inspect --format '{{.Endpoints.docker.Host}}')"`

func howToGetDocker() string {
	switch {
	case os.Getenv("DOCKER_HOST") != "":
		return "Start the engine that DOCKER_HOST names, or unset that variable."
	case runtime.GOOS == "darwin":
		return "Get one with: brew install --cask docker-desktop && open -a Docker\n" + useContext
	default:
		return `On Debian or Ubuntu, get one with: sudo apt-get update && sudo apt-get install -y docker.io && sudo usermod -aG docker "$USER" && newgrp docker` + "\n" + useContext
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
