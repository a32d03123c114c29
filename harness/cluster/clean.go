package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
)

const lockingTime = 10 * time.Second

// Leftover is what another run has in Docker.
type Leftover struct {
	Run string `json:"run"`
	// Things counts its containers, volumes, networks and images.
	Things int `json:"things"`
	// Spared says why they were not removed.
	Spared string `json:"spared,omitzero"`
}

// Clean removes what runs that have ended left behind, kept clusters too. With all, it also
// removes the things of runs that are alive, or of which this user's locks say nothing.
func (e *Engine) Clean(ctx context.Context, all bool) ([]Leftover, error) {
	counts, homes := map[string]int{}, map[string]string{}
	for _, list := range listers() {
		things, err := list(ctx, e.docker, client.Filters{}.Add("label", runLabel).Add("label", clusterLabel))
		if err != nil {
			return nil, err
		}
		for _, thing := range things {
			run := thing.labels[runLabel]
			counts[run]++
			homes[run] = thing.labels[homeLabel]
		}
	}
	kept, err := KeptClusters(e.cacheDir)
	if err != nil {
		return nil, err
	}
	for _, k := range kept {
		counts[k.Run] += 0 // its files must go even if its containers already have
		homes[k.Run] = e.home()
	}
	leftovers := []Leftover{}
	for _, run := range slices.Sorted(maps.Keys(counts)) {
		own := slices.DeleteFunc(slices.Clone(kept), func(k *Kept) bool { return k.Run != run })
		leftover := Leftover{Run: run, Things: counts[run]}
		switch {
		case all:
		case homes[run] != e.home():
			leftover.Spared = "another user or machine started it, so it may be alive"
		case isLocked(e.runLockPath(run)):
			leftover.Spared = "it is alive"
		case slices.ContainsFunc(own, (*Kept).Borrowed):
			leftover.Spared = "a run is using its cluster"
		}
		if leftover.Spared == "" {
			if err := e.removeRun(ctx, run, own); err != nil {
				return leftovers, err
			}
		}
		leftovers = append(leftovers, leftover)
	}
	return leftovers, nil
}

func (e *Engine) removeRun(ctx context.Context, run string, kept []*Kept) error {
	for _, k := range kept {
		if err := e.Down(ctx, k); err != nil {
			return err
		}
	}
	_ = os.Remove(e.runLockPath(run)) // only a run that was killed leaves one
	return errorOf(sweep(ctx, e.docker, runLabel, run))
}

// SweepDeadRuns removes what a run could not, because the engine or the machine died with it. Kept clusters stay.
func (e *Engine) SweepDeadRuns(ctx context.Context) error {
	locks, _ := os.ReadDir(filepath.Dir(e.runLockPath(e.run)))
	for _, lock := range locks {
		run := strings.TrimSuffix(lock.Name(), ".lock")
		// A run makes its file a moment before it locks it.
		if file, err := lock.Info(); err != nil || time.Since(file.ModTime()) < lockingTime || isLocked(e.runLockPath(run)) {
			continue
		}
		kept, err := KeptClusters(e.cacheDir)
		if err != nil {
			return err
		}
		var spared []string
		for _, k := range kept {
			spared = append(spared, k.Name)
		}
		if _, err := sweep(ctx, e.docker, runLabel, run, spared...); err != nil {
			return err
		}
		_ = os.Remove(e.runLockPath(run)) // another run may have been quicker
	}
	return nil
}

// RemoveImages removes the images that stoat has built, and names them. Docker refuses one that is in use.
func (e *Engine) RemoveImages(ctx context.Context) (removed []string, err error) {
	for _, repository := range []string{standInRepository, holderRepository, "stoat-base", BuiltPrefix + "*"} {
		images, listErr := e.docker.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", repository)})
		err = errors.Join(err, listErr)
		for _, image := range images.Items {
			// By tag, so that an image lives on under a name that the user has given it.
			for _, tag := range image.RepoTags {
				if ours, _ := filepath.Match(repository+":*", tag); !ours {
					continue
				}
				if _, refusal := e.docker.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true}); refusal != nil {
					err = errors.Join(err, refusal)
				} else {
					removed = append(removed, tag)
				}
			}
		}
	}
	return removed, err
}

// markAlive takes a lock that ends with the process, however that ends.
func (e *Engine) markAlive() error {
	path := e.runLockPath(e.run)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	e.alive = flock.New(path)
	return e.alive.Lock()
}

func (e *Engine) runLockPath(run string) string {
	return filepath.Join(e.cacheDir, "runs", filepath.Base(run)+".lock")
}

func (e *Engine) home() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(host+":"+e.cacheDir)))
}

// isLocked errs on the side of yes, which spares things.
func isLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, os.ErrNotExist)
}
