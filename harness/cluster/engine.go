// Package cluster runs real RabbitMQ nodes in Docker: their images, network and state, and a pool of warm clusters.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

// Engine is one run's handle on Docker. All that it creates carries the run's label and is
// removed by Close, or by the watchdog if the process dies first.
type Engine struct {
	docker   client.APIClient
	run      string
	dialHost string
	bindIP   netip.Addr
	cacheDir string
	progress io.Writer
	watchdog *watchdog
	alive    *flock.Flock
	// spared names the clusters that outlive the run.
	spared []string
}

// Connect reaches the Docker engine, starting the distribution's own if it may.
func Connect(ctx context.Context, cacheDir string, progress io.Writer) (*Engine, error) {
	return connect(ctx, cacheDir, progress, true)
}

// Reach is Connect for one who only looks or tidies up: it installs and starts nothing.
func Reach(ctx context.Context, cacheDir string) (*Engine, error) {
	return connect(ctx, cacheDir, io.Discard, false)
}

func connect(ctx context.Context, cacheDir string, progress io.Writer, provide bool) (*Engine, error) {
	engine := &Engine{run: randomName(), cacheDir: cacheDir, progress: progress}
	engine.dialHost, engine.bindIP = publishedPorts(os.Getenv("DOCKER_HOST"))
	// Inside a container testcontainers-go would dial the default gateway, and the watchdog
	// stands in for its Ryuk. It takes no settings in code.
	err := errors.Join(
		os.Setenv("TESTCONTAINERS_HOST_OVERRIDE", engine.dialHost),
		os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"),
		// A user's prefix for a Docker Hub mirror would rename images that stoat has already pulled or built. "." adds nothing.
		os.Setenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX", "."),
		os.MkdirAll(cacheDir, 0o755),
	)
	if err != nil {
		return nil, err
	}
	if provide || os.Getenv("DOCKER_HOST") != "" { // an engine that is named is only pinged
		if err := engine.provideDaemon(ctx); err != nil {
			return nil, err
		}
	}
	if engine.docker, err = dialDocker(ctx); err != nil {
		return nil, fmt.Errorf("no Docker engine is in reach: %w\n%s", err, howToGetDocker())
	}
	if err := engine.markAlive(); err != nil {
		return nil, err
	}
	engine.watchdog, err = startWatchdog(engine.run)
	return engine, err
}

// Close removes everything that the run created, but for the clusters that it kept.
func (e *Engine) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), sweepLimit)
	defer cancel()
	if _, err := sweep(ctx, e.docker, runLabel, e.run, e.spared...); err != nil {
		return fmt.Errorf("removing this run's containers, which is now left to the watchdog: %w", err)
	}
	return errors.Join(e.watchdog.dismiss(), e.docker.Close(), os.Remove(e.alive.Path()), e.alive.Close())
}

// Machine is what the engine has to run containers with.
type Machine struct {
	Version string
	CPUs    int
	Memory  int64
}

// Machine asks the engine about itself.
func (e *Engine) Machine(ctx context.Context) (Machine, error) {
	answer, err := e.docker.Info(ctx, client.InfoOptions{})
	return Machine{answer.Info.ServerVersion, answer.Info.NCPU, answer.Info.MemTotal}, err
}

func (e *Engine) labels(run, cluster string) map[string]string {
	return map[string]string{runLabel: run, clusterLabel: cluster, homeLabel: e.home()}
}

// Guard has the watchdog kill a process group if stoat dies. Call release once the group has ended.
func (e *Engine) Guard(processGroup int) (release func()) {
	e.watchdog.tell(orderGuard, processGroup)
	return func() { e.watchdog.tell(orderRelease, processGroup) }
}

func dialDocker(ctx context.Context) (*testcontainers.DockerClient, error) {
	log.SetDefault(log.NewNoopLogger())
	// The provider reports a missing engine as an error, where the plain client panics.
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return nil, err
	}
	if err := provider.Health(ctx); err != nil {
		return nil, err
	}
	return testcontainers.NewDockerClientWithOpts(ctx)
}

// publishedPorts says where ports are dialled and bound: loopback, unless the engine is remote.
func publishedPorts(dockerHost string) (dial string, bind netip.Addr) {
	loopback := netip.MustParseAddr("127.0.0.1")
	address, err := url.Parse(dockerHost)
	if err != nil || address.Scheme == "unix" || address.Scheme == "npipe" {
		return loopback.String(), loopback
	}
	host := address.Hostname()
	if ip, _ := netip.ParseAddr(host); host == "" || host == "localhost" || ip.IsLoopback() {
		return loopback.String(), loopback
	}
	return host, netip.IPv4Unspecified()
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }
