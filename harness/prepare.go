package harness

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// Workshop is what scenarios need of a machine: a Docker engine and the clients' runtimes.
type Workshop struct {
	Engine   *cluster.Engine
	Runtimes *client.Runtimes
	Cache    string
}

// CacheDir is where stoat keeps the clients' libraries, its locks, and its notes on clusters that are up.
func CacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "stoat"), err
}

// Prepare gets the clients' libraries, a Docker engine and the images of the given broker versions,
// unless they are there already. Close the Engine afterwards.
func Prepare(ctx context.Context, progress io.Writer, versions ...string) (*Workshop, error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	runtimes, err := client.Setup(ctx, cache, progress)
	if err != nil {
		return nil, err
	}
	workshop, err := prepareEngine(ctx, progress, versions...)
	if err == nil {
		workshop.Runtimes = runtimes
	}
	return workshop, err
}

// prepareEngine is Prepare without the clients.
func prepareEngine(ctx context.Context, progress io.Writer, versions ...string) (*Workshop, error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	engine, err := cluster.Connect(ctx, cache, progress)
	if err != nil {
		return nil, err
	}
	if err = engine.SweepDeadRuns(ctx); err == nil {
		_, err = engine.HolderImage(ctx)
	}
	for _, version := range versions {
		if err == nil {
			_, err = engine.BrokerImage(ctx, version)
		}
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return &Workshop{Engine: engine, Cache: cache}, nil
}

// DefaultVersions are the broker series that most scenarios run on.
func DefaultVersions() []string { return []string{cluster.QuorumSeries, cluster.MirroredSeries} }
