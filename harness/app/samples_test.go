//go:build docker

package app_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

// TestDockerSamples runs the applications of testdata/apps on a real broker. OUT keeps the results.
func TestDockerSamples(t *testing.T) {
	buildSamples(t)
	out := os.Getenv("OUT")
	if out == "" {
		out = t.TempDir()
	}
	Test(t, Options{Labels: "samples", Out: out})
}

// buildSamples moves to the samples' folder. $BUILT gets the Go programs, stoat, and a copy of the Compose project.
func buildSamples(t *testing.T) {
	g, built := NewWithT(t), t.TempDir()
	t.Chdir("../../testdata/apps")
	t.Setenv("BUILT", built)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", `cp -R compose "$BUILT"
		go build -o "$BUILT" ./go/careful ./go/careless ../../cmd/stoat
		CGO_ENABLED=0 GOOS=linux go build -o "$BUILT/compose" ./go/careful`).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
}

func freePort(g Gomega) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// samples starts a plan under load.sh, with the libraries of stoat's own clients.
func samples(run *Run, plan app.Plan) *Applications {
	node, err := run.Runtimes().Command(client.Node, client.Publisher)
	Expect(err).NotTo(HaveOccurred())
	python, err := run.Runtimes().Command(client.Python, client.Publisher)
	Expect(err).NotTo(HaveOccurred())
	GinkgoT().Setenv("NODE_PATH", filepath.Join(filepath.Dir(node.Args[1]), "node_modules"))
	GinkgoT().Setenv("PYTHON", python.Path)
	GinkgoT().Setenv("PORT", strconv.Itoa(freePort(Default)))
	plan.Drive, plan.Patience = "./load.sh", 6*time.Second
	return run.Applications(plan)
}

func commands(lines ...string) app.Plan { return app.Plan{Commands: lines} }

const (
	goAPI        = `$BUILT/careful api`
	goWorker     = `$BUILT/careful worker`
	nodeAPI      = `node node/careful.js api`
	pythonWorker = `$PYTHON python/careful.py worker`
)

// costly lists the habits that lost a message or stopped the flow.
func costly(apps *Applications) (habits []recorder.Habit) {
	for _, habit := range apps.Outcome().Habits {
		if habit.Broke {
			habits = append(habits, habit.Habit)
		}
	}
	return habits
}

func cutLinks(_ *Run, apps *Applications) fault.Fault { return apps.CutLinks() }
func kill(_ *Run, apps *Applications) fault.Fault     { return apps.Kill() }
func restart(run *Run, _ *Applications) fault.Fault   { return fault.Restart(run.Node("rabbit")) }

func holdsUnderCutsAndKills(ctx context.Context, plan app.Plan) {
	run := Start(ctx, OneNode)
	apps := samples(run, plan)
	run.Heal(run.Inject(apps.CutLinks()))
	run.Heal(run.Inject(apps.Kill()))

	record := run.Finish()
	Expect(apps.Outcome().Habits).To(BeEmpty())
	Expect(record).To(Uphold(check.NoLoss, check.Expectations))
}

var _ = Describe("the sample", Label("samples"), func() {
	DescribeTable("that is careless is caught:",
		func(ctx SpecContext, plan app.Plan, aim func(*Run, *Applications) fault.Fault, broken check.Name, habits ...recorder.Habit) {
			run := Start(ctx, OneNode)
			apps := samples(run, plan)
			run.Heal(run.Inject(aim(run, apps)))

			record := run.Finish()
			// One that answers 200 whatever happens may also fail before its frames are out.
			Expect(costly(apps)).To(Or(ConsistOf(habits), And(ContainElement(recorder.NeverRetried), ConsistOf(append(habits, recorder.NeverPublished)))))
			Expect(record).To(Violate(broken))
		},
		Entry("the tutorial's publisher", commands(`$BUILT/careless`), cutLinks, check.NoLoss, recorder.NoConfirms, recorder.NoReconnect),
		Entry("transient messages", commands(`node node/careless.js transient`), restart, check.NoLoss, recorder.TransientMessages),
		Entry("an api that drops", commands(`node node/careless.js drop`, goWorker), kill, check.Expectations, recorder.NeverPublished),
		Entry("an api that never tries again", commands(`$PYTHON python/careless.py no-retry`, goWorker), cutLinks, check.Expectations, recorder.NeverRetried),
		Entry("auto-ack", commands(goAPI, `node node/careless.js auto-ack`), cutLinks, check.NoLoss, recorder.AutoAck),
		Entry("an early ack", commands(goAPI, `node node/careless.js early-ack`), cutLinks, check.Expectations, recorder.EarlyAck, recorder.NeverRetried),
		Entry("no new subscription", commands(goAPI, `node node/careless.js no-resubscribe`), cutLinks, check.Expectations, recorder.NoResubscribe),
		Entry("a reject", commands(goAPI, `$PYTHON python/careless.py reject`), cutLinks, check.Expectations, recorder.RejectWithoutDeadLetter),
	)

	It("that requeues for ever is caught", func(ctx SpecContext) {
		run := Start(ctx, OneNode)
		run.Queue("orders", Quorum, Policy("delivery-limit", -1))
		apps := samples(run, commands(goAPI, `$PYTHON python/careless.py requeue`))
		run.Heal(run.Inject(apps.CutLinks()))

		record := run.Finish()
		Expect(costly(apps)).To(ConsistOf(recorder.RequeueLoop))
		Expect(record).To(Violate(check.Expectations))
	})

	DescribeTable("that is careful holds:", func(ctx SpecContext, plan app.Plan) { holdsUnderCutsAndKills(ctx, plan) },
		Entry("Go", commands(goAPI, goWorker)),
		Entry("Node", commands(nodeAPI, `node node/careful.js worker`)),
		Entry("Python", commands(`$PYTHON python/careful.py api`, pythonWorker)),
	)

	It("in containers holds", func(ctx SpecContext) {
		holdsUnderCutsAndKills(ctx, app.Plan{Compose: filepath.Join(os.Getenv("BUILT"), "compose", "compose.yaml"), BrokerService: "rabbitmq"})
	})

	It("with a fixed address holds over a restart", func(ctx SpecContext) {
		run, port := Start(ctx, OneNode), freePort(Default)
		fixed := fmt.Sprintf("AMQP_URL=amqp://guest:guest@127.0.0.1:%d/%%2F ", port)
		apps := samples(run, app.Plan{Commands: []string{fixed + nodeAPI, fixed + pythonWorker}, Listen: port})
		run.Heal(run.Inject(restart(run, apps)))

		Expect(run.Finish()).To(Uphold(check.NoLoss, check.Expectations))
	})
})
