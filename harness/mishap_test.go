//go:build docker

package harness_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/moby/client"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/testcontainers/testcontainers-go"

	"github.com/stoat-harness/stoat/harness/check"
)

func TestDockerNoMishapPasses(t *testing.T) {
	g, suite := NewWithT(t), startSuite(t, "mishaps")
	summary := suite.summary(t)
	g.Expect(summary.Verdict).To(Equal(check.Violated))

	want := map[string]struct {
		verdict check.Verdict
		reason  string
	}{
		"loses messages":                    {check.Violated, `(?s)loss \(7\).*go-publisher-2.*kill-consumer`},
		"is a control that is safe":         {check.Held, "not caught"},
		"names a check that does not apply": {check.Inconclusive, "resync"},
		"never judges":                      {check.Inconclusive, "never judged"},
		"never starts":                      {check.Inconclusive, "never judged"},
		"has a fault without teeth":         {check.Inconclusive, "would prove nothing"},
		"has a client that dies":            {check.Inconclusive, "node-consumer.*unasked"},
		"has a broker without memory":       {check.Inconclusive, "rabbit was killed for lack of memory"},
	}
	g.Expect(summary.Scenarios).To(HaveLen(len(want)))
	for _, scenario := range summary.Scenarios {
		wanted := want[strings.TrimPrefix(scenario.Name, "a scenario ")]
		g.Expect(scenario.Passed).To(BeFalse(), scenario.Name)
		g.Expect(scenario.Verdict).To(Equal(wanted.verdict), scenario.Name)
		g.Expect(scenario.Reason).To(MatchRegexp(wanted.reason), scenario.Name)
		g.Expect(scenario.OutOfMemory).To(HaveLen(strings.Count(wanted.reason, "memory")), scenario.Name)
		if scenario.History == "" {
			continue
		}
		history := filepath.Join(suite.out, scenario.History)
		g.Expect(check.File(history)).To(HaveField("Verdict", scenario.Verdict), "the history alone gives the verdict")
		g.Expect(os.ReadDir(filepath.Dir(history))).To(ContainElements(
			HaveField("Name()", "rabbit.log"), HaveField("Name()", "queues.jsonl"), HaveField("Name()", MatchRegexp(`consumer-\d+\.log`))))
	}
}

func TestDockerNothingOutlivesASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			g, suite := NewWithT(t), startSuite(t, "long")
			g.Eventually(suite.printed, "5m").Should(gbytes.Say(`ready .*\.\n`))
			ready := regexp.MustCompile(`ready (\d+) (\d+) (.*)\.\n`).FindStringSubmatch(string(suite.printed.Contents()))
			leftovers := thingsOfTheRunBehind(t, ready[3])
			g.Expect(leftovers()).To(Equal(4), "a holder, a broker, a volume and a network")

			g.Expect(suite.Process.Signal(signal)).To(Succeed())
			summary := suite.summary(t)

			g.Expect(summary.Verdict).To(Equal(check.Inconclusive))
			history, err := os.ReadFile(filepath.Join(suite.out, summary.Scenarios[0].History))
			g.Expect(string(history), err).To(ContainSubstring(`"type":"confirm"`))
			g.Expect(strings.Contains(string(history), `"type":"heal"`)).To(Equal(signal == syscall.SIGINT))
			g.Eventually(leftovers, "1m").Should(BeZero())
			for _, pid := range ready[1:3] {
				g.Eventually(processState, "1m").WithArguments(pid).Should(BeElementOf("", "Z"))
			}
		})
	}
}

// processState is empty for a process that is gone, and Z for a dead one that nobody has reaped.
func processState(pid string) string {
	state, _ := exec.Command("ps", "-o", "state=", "-p", pid).Output()
	return strings.TrimSpace(string(state))
}

// thingsOfTheRunBehind counts the containers, volumes and networks of the run that published an address.
func thingsOfTheRunBehind(t *testing.T, address string) func() int {
	g, ctx := NewWithT(t), t.Context()
	t.Setenv("TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1")
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	_, port, _ := net.SplitHostPort(address)
	all, err := docker.ContainerList(ctx, client.ContainerListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	var run string
	for _, container := range all.Items {
		for _, published := range container.Ports {
			if strconv.Itoa(int(published.PublicPort)) == port {
				run = container.Labels["stoat.run"]
			}
		}
	}
	filters := client.Filters{}.Add("label", "stoat.run="+run)
	return func() int {
		containers, containersErr := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
		volumes, volumesErr := docker.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
		networks, networksErr := docker.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
		g.Expect(errors.Join(containersErr, volumesErr, networksErr)).To(Succeed())
		return len(containers.Items) + len(volumes.Items) + len(networks.Items)
	}
}
