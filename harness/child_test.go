package harness_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/testcontainers/testcontainers-go"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/report"
)

// Ginkgo runs one suite in a process, so each test runs this binary again, as a suite of
// scenarios that go wrong on purpose.
func TestMain(m *testing.M) {
	out := os.Getenv("SUITE_OUT")
	if out == "" {
		os.Exit(m.Run())
	}
	describeMishaps()
	if _, err := harness.RunSuite(context.Background(), harness.Options{Labels: os.Getenv("SUITE_LABELS"), Out: out, Progress: os.Stdout}); err != nil {
		fmt.Println(err)
	}
}

// toothless shows evidence whether or not it was injected.
type toothless struct{}

func (toothless) Inject(context.Context, *fault.Stage) error             { return nil }
func (toothless) Evidence(context.Context, *fault.Stage) (string, error) { return "trust me", nil }
func (toothless) Heal(context.Context, *fault.Stage) error               { return nil }

func describeMishaps() {
	loaded := func(ctx context.Context) (*harness.Run, *harness.Traffic) {
		run := harness.Start(ctx, harness.OneNode)
		traffic := run.Traffic(run.Queue("orders", harness.Classic), harness.Publishers(harness.Go), harness.Consumers(harness.Node))
		run.AwaitConfirms(500)
		return run, traffic
	}
	ginkgo.Describe("a scenario", ginkgo.Label("mishaps"), func() {
		ginkgo.It("loses messages", func(ctx ginkgo.SpecContext) {
			run := harness.Start(ctx, harness.OneNode)
			orders := run.Queue("orders", harness.Classic)
			careless := run.Consumer(harness.Go, orders, harness.AutoAck, harness.Holding)
			run.Backlog(orders, 7, harness.Publishers(harness.Go))
			careless.AwaitHolding(7)
			run.Inject(fault.KillClient(careless))
			Expect(run.Finish()).To(harness.Uphold(check.NoLoss))
		})
		ginkgo.It("is a control that is safe", func(ctx ginkgo.SpecContext) {
			run, _ := loaded(ctx)
			Expect(run.Finish()).To(harness.Violate(check.NoLoss))
		})
		ginkgo.It("names a check that does not apply", func(ctx ginkgo.SpecContext) {
			run, _ := loaded(ctx)
			Expect(run.Finish()).To(harness.Uphold(check.Resync))
		})
		ginkgo.It("never judges", func(ctx ginkgo.SpecContext) {
			run, _ := loaded(ctx)
			run.Finish()
		})
		ginkgo.It("never starts", func() {})
		ginkgo.It("has a fault without teeth", func(ctx ginkgo.SpecContext) {
			run, _ := loaded(ctx)
			run.Inject(fault.Fault{Kind: "nothing", Target: "nobody", Action: toothless{}})
			Expect(run.Finish()).To(harness.Uphold(check.NoLoss))
		})
		ginkgo.It("has a client that dies", func(ctx ginkgo.SpecContext) {
			run, traffic := loaded(ctx)
			Expect(syscall.Kill(traffic.Consumers[0].Process().Pid(), syscall.SIGKILL)).To(Succeed())
			run.AwaitConfirms(1_000_000)
			Expect(run.Finish()).To(harness.Uphold(check.NoLoss))
		})
		ginkgo.It("has a broker without memory", func(ctx ginkgo.SpecContext) {
			run, _ := loaded(ctx)
			broker, err := run.Node("rabbit").Inspect(ctx)
			Expect(err).NotTo(HaveOccurred())
			docker, err := testcontainers.NewDockerClientWithOpts(ctx)
			Expect(err).NotTo(HaveOccurred())
			// The first version of cgroups refuses a limit under what is in use, so the broker must grow into it.
			limit := container.Resources{Memory: 400 << 20, MemorySwap: 400 << 20}
			Expect(docker.ContainerUpdate(ctx, broker.ID, client.ContainerUpdateOptions{Resources: &limit})).Error().NotTo(HaveOccurred())
			run.Await("the kernel's kill", func(ctx context.Context) error {
				return errors.Join(errors.New("the broker lives"), run.Node("rabbit").Eval(ctx, nil, "byte_size(binary:copy(<<1>>, 800000000))"))
			})
		})
	})
	ginkgo.Describe("a long scenario", ginkgo.Label("long"), func() {
		ginkgo.It("waits to be ended", func(ctx ginkgo.SpecContext) {
			run, traffic := loaded(ctx)
			run.Inject(fault.Freeze(traffic.Consumers[0]))
			run.Note(fmt.Sprintf("ready %d %d %s.", traffic.Publishers[0].Process().Pid(), traffic.Consumers[0].Process().Pid(), run.Node("rabbit").AMQPAddr))
			run.Await("the end", func(context.Context) error { return errors.New("no signal yet") })
		})
	})
}

type child struct {
	*exec.Cmd
	out     string
	printed *gbytes.Buffer
}

// startSuite runs the scenarios in a folder that holds an earlier run's pass.
func startSuite(t *testing.T, labels string, environment ...string) child {
	t.Helper()
	g := NewWithT(t)
	c := child{exec.CommandContext(t.Context(), os.Args[0]), t.TempDir(), gbytes.NewBuffer()}
	g.Expect(os.WriteFile(filepath.Join(c.out, "summary.json"), []byte(`{"verdict":"held"}`), 0o644)).To(Succeed())
	c.Env = append(append(os.Environ(), "SUITE_OUT="+c.out, "SUITE_LABELS="+labels), environment...)
	c.Stdout, c.Stderr = c.printed, c.printed
	g.Expect(c.Start()).To(Succeed())
	return c
}

func (c child) summary(t *testing.T) (summary report.Summary) {
	t.Helper()
	_ = c.Wait() // the summary is what counts, however it ended
	t.Log(string(c.printed.Contents()))
	content, err := os.ReadFile(filepath.Join(c.out, "summary.json"))
	NewWithT(t).Expect(errors.Join(err, json.Unmarshal(content, &summary))).To(Succeed())
	return summary
}

func TestARunThatCannotBeginSaysWhyAndLeavesNoPass(t *testing.T) {
	for name, test := range map[string]struct {
		labels, variable, reason string
	}{
		"a filter that matches nothing": {"nope", "A=", "no scenario matches"},
		"a filter that is not one":      {"a &&", "A=", "label filter"},
		"no Node":                       {"mishaps", "PATH=" + t.TempDir(), "node"},
		"no Docker":                     {"mishaps", "DOCKER_HOST=unix://" + t.TempDir() + "/none.sock", "Docker engine"},
	} {
		t.Run(name, func(t *testing.T) {
			summary := startSuite(t, test.labels, test.variable).summary(t)
			g := NewWithT(t)
			g.Expect(summary.Verdict).To(Equal(check.Inconclusive))
			g.Expect(summary.Reason).To(ContainSubstring(test.reason))
		})
	}
}
