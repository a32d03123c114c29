//go:build docker

package scenarios

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	ports "github.com/moby/moby/api/types/network"
	. "github.com/onsi/gomega"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/config"
	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
)

// BenchmarkScenarios runs the scenarios that LABELS picks, and gives their times as ratios to a
// stock cold boot of three nodes of the default series. Run it with -benchtime 1x.
func BenchmarkScenarios(b *testing.B) {
	g := NewWithT(b)
	workshop, err := harness.Prepare(b.Context(), os.Stdout, harness.DefaultVersions()...)
	g.Expect(err).NotTo(HaveOccurred())
	image, err := workshop.Engine.BrokerImage(b.Context(), harness.DefaultVersions()[0])
	g.Expect(errors.Join(err, workshop.Engine.Close())).To(Succeed())
	boot := median([]float64{stockBoot(b, image.Name), stockBoot(b, image.Name), stockBoot(b, image.Name)})

	summary, err := harness.RunSuite(b.Context(), harness.Options{
		Labels: cmp.Or(os.Getenv("LABELS"), "gate"), Out: cmp.Or(os.Getenv("OUT"), b.TempDir()), Progress: os.Stdout,
		Command: []string{"go", "run", "./cmd/stoat", "run"},
	})
	g.Expect(err).NotTo(HaveOccurred())
	var setups, seconds, confirmed []float64
	spent := map[string]float64{}
	for _, scenario := range summary.Scenarios {
		setups = append(setups, scenario.SetupSeconds)
		for part, seconds := range map[string]float64{
			"setup": scenario.SetupSeconds, "biting": scenario.Spent.Biting, "healing": scenario.Spent.Healing,
			"resyncing": scenario.Spent.Resyncing, "draining": scenario.Spent.Draining,
		} {
			spent[part] += seconds
		}
		if len(scenario.Faults) > 0 {
			seconds, confirmed = append(seconds, scenario.Seconds), append(confirmed, float64(scenario.Confirmed))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(boot, "s/stock-boot")
	b.ReportMetric(summary.Seconds, "s/run")
	rest := summary.Seconds
	for part, seconds := range spent {
		b.ReportMetric(seconds, "s/"+part)
		rest -= seconds
	}
	b.ReportMetric(rest, "s/traffic-and-rest")
	b.ReportMetric(median(setups)/boot, "boots/median-setup")
	b.ReportMetric(spent["setup"]/float64(len(setups))/boot, "boots/mean-setup")
	b.ReportMetric(median(seconds)/boot, "boots/median-fault-scenario")
	b.ReportMetric(median(confirmed), "confirmed/median-fault-scenario")
	if summary.Verdict != check.Held {
		b.Errorf("the run was %s (stock boot: %.1f s)", summary.Verdict, boot)
	}
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// stockBoot is what a test without stoat would do: three containers at once, each awaited by its log.
func stockBoot(b *testing.B, image string) (seconds float64) {
	g, ctx, began := NewWithT(b), context.Background(), time.Now()
	bridge, err := network.New(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(bridge.Remove(ctx)).To(Succeed()) }()

	names := []string{"a", "b", "c"}
	conf := config.Broker{Username: "stock", Password: "stock", Peers: []string{"rabbit@a", "rabbit@b", "rabbit@c"}}.Conf()
	nodes := make([]testcontainers.Container, len(names))
	var booting errgroup.Group
	for index, name := range names {
		booting.Go(func() (err error) {
			nodes[index], err = testcontainers.Run(ctx, image,
				network.WithNetwork([]string{name}, bridge),
				testcontainers.WithExposedPorts("5672/tcp"),
				testcontainers.WithConfigModifier(func(settings *container.Config) { settings.Hostname = name }),
				testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
					host.PortBindings = ports.PortMap{ports.MustParsePort("5672/tcp"): {{HostIP: netip.MustParseAddr("127.0.0.1")}}}
				}),
				testcontainers.WithFiles(
					testcontainers.ContainerFile{ContainerFilePath: "/etc/rabbitmq/conf.d/50.conf", Reader: strings.NewReader(conf), FileMode: 0o644},
					testcontainers.ContainerFile{ContainerFilePath: "/var/lib/rabbitmq/.erlang.cookie", Reader: strings.NewReader("stock"), FileMode: 0o400},
				),
				testcontainers.WithWaitStrategyAndDeadline(3*time.Minute, wait.ForLog("Server startup complete").WithStartupTimeout(3*time.Minute)))
			return err
		})
	}
	err = booting.Wait()
	seconds = time.Since(began).Seconds()
	for _, node := range nodes {
		err = errors.Join(err, testcontainers.TerminateContainer(node, testcontainers.StopTimeout(0)))
	}
	g.Expect(err).NotTo(HaveOccurred())
	return seconds
}
