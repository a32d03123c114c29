package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/containerd/errdefs"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/moby/moby/client"
)

const keptFile = "cluster.json"

// Kept is a cluster that outlives the run that booted it, as its file has it.
type Kept struct {
	Name, Run string
	// FailedIn is the scenario that failed on it. It is empty for the cluster of `stoat up`.
	FailedIn                   string
	Spec                       Spec
	Version                    string
	Username, Password, Cookie string
	Nodes                      []KeptNode

	dir string
}

// KeptNode is what stays the same about a node while its cluster lives.
type KeptNode struct{ Name, IP, AMQPAddr, ManagementAddr, Holder, Device string }

// Keep spares the cluster when the run ends, however it ends. Its secrets go into a folder that only the user can read.
func (c *Cluster) Keep(failedIn string) (*Kept, error) {
	k := &Kept{
		Name: c.name, Run: c.run, FailedIn: failedIn, Spec: c.Spec, Version: c.Version,
		Username: c.Username, Password: c.Password, Cookie: c.cookie, dir: filepath.Join(c.engine.cacheDir, "kept", c.name),
	}
	for _, n := range c.Nodes {
		k.Nodes = append(k.Nodes, KeptNode{n.Name, n.IP, n.AMQPAddr, n.ManagementAddr, n.holder, n.device})
	}
	record, _ := json.Marshal(k) // strings and numbers always encode
	err := errors.Join(
		os.MkdirAll(k.dir, 0o700),
		os.WriteFile(k.Credentials(), fmt.Appendf(nil, "RABBIT_USERNAME=%s\nRABBIT_PASSWORD=%s\n", k.Username, k.Password), 0o600),
	)
	if err == nil {
		err = renameio.WriteFile(k.Path(keptFile), record, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("keeping the cluster: %w", err), os.RemoveAll(k.dir))
	}
	c.engine.spared = append(c.engine.spared, c.name)
	c.engine.watchdog.tell(orderSpare, c.name)
	return k, nil
}

// KeptClusters lists the clusters that this user has left up.
func KeptClusters(cacheDir string) (all []*Kept, err error) {
	dirs, err := os.ReadDir(filepath.Join(cacheDir, "kept"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, dir := range dirs {
		k := &Kept{dir: filepath.Join(cacheDir, "kept", dir.Name())}
		record, err := os.ReadFile(k.Path(keptFile))
		if err != nil {
			continue // it is just being kept, or taken down
		}
		if err := json.Unmarshal(record, k); err != nil {
			return nil, fmt.Errorf("%s is damaged; delete its folder and run `stoat clean`: %w", k.Path(keptFile), err)
		}
		all = append(all, k)
	}
	return all, err
}

// ErrNotUp means that `stoat up` has left no cluster.
var ErrNotUp = errors.New("no cluster is up: start one with `stoat up`")

// FindUp finds the cluster of `stoat up`.
func FindUp(cacheDir string) (*Kept, error) {
	all, err := KeptClusters(cacheDir)
	for _, k := range all {
		if k.FailedIn == "" {
			return k, nil
		}
	}
	if err == nil {
		err = ErrNotUp
	}
	return nil, err
}

// Path names a file in the cluster's private folder, which goes with the cluster.
func (k *Kept) Path(file string) string { return filepath.Join(k.dir, file) }

// Credentials is the file with the user name and the password, as shell variables.
func (k *Kept) Credentials() string { return k.Path("credentials.env") }

// Borrow reserves the cluster for this process.
func (k *Kept) Borrow() (giveBack func(), err error) {
	lock := flock.New(k.Path("borrowed.lock"))
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, errors.New("another run is using the cluster that is up")
	}
	return func() { _ = lock.Close() }, nil
}

// Borrowed says whether a run is using the cluster.
func (k *Kept) Borrowed() bool { return isLocked(k.Path("borrowed.lock")) }

// Tend is for a process that must end before the cluster does. The context ends when Down begins,
// and Down waits for done.
func (k *Kept) Tend(ctx context.Context) (_ context.Context, done func(), err error) {
	lock := flock.New(k.Path("tended.lock"))
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			if _, err := os.Stat(k.Path(keptFile)); err != nil {
				return
			}
		}
	}()
	return ctx, func() { cancel(); _ = lock.Close() }, nil
}

// Down removes a kept cluster and its files.
func (e *Engine) Down(ctx context.Context, k *Kept) error {
	if err := os.Remove(k.Path(keptFile)); err != nil {
		return err
	}
	tended := flock.New(k.Path("tended.lock"))
	defer tended.Close()
	bounded, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, _ = tended.TryLockContext(bounded, 20*time.Millisecond) // a process that hangs must not keep the cluster up
	_, err := sweep(ctx, e.docker, clusterLabel, k.Name)
	return errors.Join(err, os.RemoveAll(k.dir))
}

// Attach takes control of a kept cluster as it is now. What it creates later stays with that cluster.
func (e *Engine) Attach(ctx context.Context, k *Kept) (*Cluster, error) {
	c := &Cluster{
		Spec: k.Spec, Username: k.Username, Password: k.Password, Version: k.Version,
		engine: e, name: k.Name, run: k.Run, cookie: k.Cookie,
	}
	for _, n := range k.Nodes {
		c.Nodes = append(c.Nodes, &Node{
			Name: n.Name, IP: n.IP, AMQPAddr: n.AMQPAddr, ManagementAddr: n.ManagementAddr,
			cluster: c, holder: n.Holder, device: n.Device, image: k.Spec.Image,
		})
	}
	if err := Each(ctx, c.Nodes, (*Node).attach); err != nil {
		return nil, fmt.Errorf("%w; start again with `stoat down && stoat up`", err)
	}
	return c, nil
}

func (n *Node) attach(ctx context.Context) error {
	if _, err := n.Shell(ctx, "true"); err != nil {
		return fmt.Errorf("%s is gone: %w", n.Name, err)
	}
	wiped, err := n.Wiped(ctx)
	if err != nil {
		return err
	}
	n.hasVolume = !wiped
	found, err := n.docker().ContainerInspect(ctx, n.containerName(), client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) {
		return nil
	} else if err != nil {
		return n.failed("inspecting", err)
	}
	broker := found.Container
	if broker.Config.Image != n.image.Name {
		return fmt.Errorf("%s now runs %s, not %s", n.Name, broker.Config.Image, n.image.Name)
	}
	n.broker, n.running, n.paused = broker.ID, broker.State.Running, broker.State.Paused
	if n.running {
		go n.watchExit(n.broker)
	}
	return nil
}
