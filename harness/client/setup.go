package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/stoat-harness/stoat/consumers"
	"github.com/stoat-harness/stoat/publishers"
)

// Runtimes starts clients whose sources and libraries are in place.
type Runtimes struct {
	dir       string
	installed installation
	stages    atomic.Int64 // subscriptions so far that forward or reply
}

// installation is written last, so a folder that has it is complete.
type installation struct {
	Python string `json:"python"`
	// Files are the libraries' own. Once one is gone, the installation is made again.
	Files     []string          `json:"files"`
	Libraries map[string]string `json:"libraries"`
}

// Setup unpacks the Node and Python clients into cacheDir and gets their libraries, unless that was
// done before. Several processes may call it at once. progress may be nil.
func Setup(ctx context.Context, cacheDir string, progress io.Writer) (*Runtimes, error) {
	for _, need := range [][2]string{{"node", "Node.js 26 or later"}, {"npm", "npm"}, {"python3", "Python 3.9 or later"}} {
		if _, err := exec.LookPath(need[0]); err != nil {
			return nil, fmt.Errorf("the clients need %s, and %s is not on the PATH", need[1], need[0])
		}
	}
	if progress == nil {
		progress = io.Discard
	}
	sources := map[string]fs.FS{"publishers": publishers.Sources(), "consumers": consumers.Sources()}
	key, err := fingerprint(sources["publishers"], sources["consumers"])
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Join(cacheDir, "clients-"+key))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cacheDir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the clients' cache: %w", err)
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	r := &Runtimes{dir: dir}
	if r.load() {
		return r, nil
	}
	if err := r.install(ctx, sources, progress); err != nil {
		return nil, err
	}
	return r, nil
}

func fingerprint(trees ...fs.FS) (string, error) {
	hash := sha256.New()
	for _, tree := range trees {
		err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(tree, path)
			fmt.Fprintf(hash, "%s %d %s", path, len(content), content)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8]), nil
}

func (r *Runtimes) record() string { return filepath.Join(r.dir, "installed.json") }

// load says whether an earlier installation is still whole.
func (r *Runtimes) load() bool {
	content, err := os.ReadFile(r.record())
	if err != nil || json.Unmarshal(content, &r.installed) != nil {
		return false
	}
	for _, file := range append(r.installed.Files, r.installed.Python) {
		if _, err := os.Stat(file); err != nil {
			return false
		}
	}
	return true
}

func (r *Runtimes) install(ctx context.Context, sources map[string]fs.FS, progress io.Writer) error {
	if err := os.RemoveAll(r.dir); err != nil {
		return err
	}
	for name, tree := range sources {
		if err := os.CopyFS(filepath.Join(r.dir, name), tree); err != nil {
			return fmt.Errorf("cannot unpack the clients: %w", err)
		}
	}
	r.installed = installation{Libraries: map[string]string{}}
	if err := r.installNode(ctx, progress); err != nil {
		return err
	}
	if err := r.installPython(ctx, progress); err != nil {
		return err
	}
	content, _ := json.Marshal(r.installed) // strings always encode
	return os.WriteFile(r.record(), content, 0o644)
}

// Libraries gives the version of each library that the built-in clients run on, by its name.
func (r *Runtimes) Libraries() map[string]string {
	libraries := map[string]string{}
	maps.Copy(libraries, r.installed.Libraries)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if name := filepath.Base(module.Path); name == "amqp091-go" || name == "httprouter" {
				libraries[name] = module.Version[1:]
			}
		}
	}
	return libraries
}
