package cluster

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"
	. "github.com/onsi/gomega"
)

// pretendDocker has containers and images, and filters containers by label as Docker does.
type pretendDocker struct {
	client.APIClient
	mu         sync.Mutex
	containers map[string]map[string]string
	tags       []string
}

func (d *pretendDocker) ContainerList(_ context.Context, options client.ContainerListOptions) (list client.ContainerListResult, _ error) {
	for id, labels := range d.containers {
		matches := true
		for filter := range options.Filters["label"] {
			name, wanted, exact := strings.Cut(filter, "=")
			value, has := labels[name]
			matches = matches && has && (!exact || value == wanted)
		}
		if matches {
			list.Items = append(list.Items, container.Summary{ID: id, Labels: labels})
		}
	}
	return list, nil
}

func (d *pretendDocker) ContainerRemove(_ context.Context, id string, _ client.ContainerRemoveOptions) (none client.ContainerRemoveResult, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.containers, id)
	return none, nil
}

func (*pretendDocker) VolumeList(context.Context, client.VolumeListOptions) (none client.VolumeListResult, _ error) {
	return none, nil
}

func (*pretendDocker) NetworkList(context.Context, client.NetworkListOptions) (none client.NetworkListResult, _ error) {
	return none, nil
}

func (d *pretendDocker) ImageList(context.Context, client.ImageListOptions) (client.ImageListResult, error) {
	return client.ImageListResult{Items: []image.Summary{{RepoTags: slices.Clone(d.tags)}}}, nil
}

func (d *pretendDocker) ImageRemove(_ context.Context, tag string, _ client.ImageRemoveOptions) (none client.ImageRemoveResult, _ error) {
	d.tags = slices.DeleteFunc(d.tags, func(other string) bool { return other == tag })
	return none, nil
}

type orderBook struct{ strings.Builder }

func (*orderBook) Close() error { return nil }

// pretendRun has one container, named as the run and its cluster are.
func pretendRun(docker *pretendDocker, cacheDir, name string) *Cluster {
	engine := &Engine{docker: docker, cacheDir: cacheDir, run: name, progress: io.Discard, watchdog: &watchdog{orders: &orderBook{}}}
	c := &Cluster{engine: engine, run: name, name: name, Password: "secret"}
	docker.containers[name] = c.labels()
	return c
}

func TestCleanSparesWhatIsAliveOrNotItsOwn(t *testing.T) {
	g, cache := NewWithT(t), t.TempDir()
	docker := &pretendDocker{containers: map[string]map[string]string{"stoat-of-the-user": {"app": "stoat"}}}
	cleaner := pretendRun(docker, cache, "dead").engine
	pretendRun(docker, t.TempDir(), "foreign")
	alive := pretendRun(docker, cache, "alive").engine
	g.Expect(alive.markAlive()).To(Succeed())
	defer alive.alive.Close()
	g.Expect(pretendRun(docker, cache, "kept").Keep("a scenario")).NotTo(BeNil())
	borrowed, err := pretendRun(docker, cache, "borrowed").Keep("")
	g.Expect(err).NotTo(HaveOccurred())
	giveBack, err := borrowed.Borrow()
	g.Expect(err).NotTo(HaveOccurred())
	defer giveBack()

	g.Expect(cleaner.Clean(t.Context(), false)).To(HaveLen(5))
	g.Expect(docker.containers).To(And(HaveLen(4), Not(HaveKey("dead")), Not(HaveKey("kept"))))
	g.Expect(KeptClusters(cache)).To(ConsistOf(HaveField("Name", "borrowed")))

	g.Expect(cleaner.Clean(t.Context(), true)).To(HaveLen(3))
	g.Expect(docker.containers).To(And(HaveLen(1), HaveKey("stoat-of-the-user")))
}

func TestTheNextRunSweepsUpAfterOneThatDiedWithItsEngine(t *testing.T) {
	g, cache, docker := NewWithT(t), t.TempDir(), &pretendDocker{containers: map[string]map[string]string{}}
	for _, name := range []string{"dead", "kept", "alive", "starting"} {
		c := pretendRun(docker, cache, name)
		g.Expect(c.engine.markAlive()).To(Succeed())
		defer c.engine.alive.Close()
		if name != "alive" {
			g.Expect(c.engine.alive.Unlock()).To(Succeed())
		}
		if name != "starting" {
			g.Expect(os.Chtimes(c.engine.alive.Path(), time.Time{}, time.Now().Add(-time.Hour))).To(Succeed())
		}
		if name == "kept" {
			g.Expect(c.Keep("a scenario")).NotTo(BeNil())
		}
	}
	g.Expect(pretendRun(docker, cache, "next").engine.SweepDeadRuns(t.Context())).To(Succeed())
	g.Expect(docker.containers).To(And(HaveLen(4), Not(HaveKey("dead"))))
}

func TestOnlyStoatsOwnTagsAreRemoved(t *testing.T) {
	docker := &pretendDocker{tags: []string{"stoat-stand-in:4.2-a", "mine:1", "stoat-base:a", "stoat-baseline:1", "rabbitmq:4.2-management"}}
	NewWithT(t).Expect((&Engine{docker: docker}).RemoveImages(t.Context())).To(HaveLen(2))
	NewWithT(t).Expect(docker.tags).To(ConsistOf("mine:1", "stoat-baseline:1", "rabbitmq:4.2-management"))
}

func TestALodgingTakesItsBuiltImagesWithIt(t *testing.T) {
	docker := &pretendDocker{tags: []string{BuiltPrefix + "lodging:api", "mine:1"}}
	NewWithT(t).Expect(Lodging{Name: "lodging", Docker: docker}.Vacate(t.Context())).To(Succeed())
	NewWithT(t).Expect(docker.tags).To(ConsistOf("mine:1"))
}

func TestTheWatchdogSparesAKeptClusterAndNothingElseOfItsRun(t *testing.T) {
	g, docker := NewWithT(t), &pretendDocker{containers: map[string]map[string]string{}}
	c := pretendRun(docker, t.TempDir(), "run")
	docker.containers["warm"] = c.engine.labels("run", "warm")
	kept, err := c.Keep("a scenario")
	g.Expect(err).NotTo(HaveOccurred())

	_, spared, _ := readOrders(strings.NewReader(c.engine.watchdog.orders.(*orderBook).String()))
	g.Expect(sweep(t.Context(), docker, runLabel, "run", spared...)).To(BeTrue())
	g.Expect(docker.containers).To(And(HaveLen(1), HaveKey("run")))
	for path, mode := range map[string]os.FileMode{kept.dir: os.ModeDir | 0o700, kept.Credentials(): 0o600, kept.Path(keptFile): 0o600} {
		g.Expect(os.Stat(path)).To(HaveField("Mode()", mode), path)
	}
}

func TestASweepDoesNotWaitForAnEngineThatIsGone(t *testing.T) {
	g := NewWithT(t)
	docker, err := client.New(client.WithHost("unix://" + t.TempDir() + "/s"))
	g.Expect(err).NotTo(HaveOccurred())
	_, err = sweep(t.Context(), docker, runLabel, "run")
	g.Expect(err).To(And(MatchError(client.IsErrConnectionFailed, "a failed connection"), Not(MatchError(ContainSubstring("timed out")))))
}
