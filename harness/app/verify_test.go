//go:build docker

package app_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

func startVerify(t *testing.T, g *WithT, flags ...string) *gexec.Session {
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	flags = append([]string{"verify", "--nodes", "1", "--patience", "6s", "--out", t.TempDir()}, flags...)
	session, err := gexec.Start(exec.Command(filepath.Join(os.Getenv("BUILT"), "stoat"), flags...), t.Output(), t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { session.Kill() })
	return session
}

func TestDockerWhatProvesNothingIsInconclusiveAndSaysWhy(t *testing.T) {
	g := NewWithT(t)
	buildSamples(t)
	t.Setenv("PORT", strconv.Itoa(freePort(g)))
	definitions := filepath.Join(t.TempDir(), "definitions.json")
	g.Expect(os.WriteFile(definitions, []byte(`{"queues": [{"name": "hello", "vhost": "/", "durable": true, "arguments": {"x-queue-type": "quorum"}}]}`), 0o600)).To(Succeed())
	session := startVerify(t, g, "--faults", "cut-link", "--definitions", definitions, "--app", goAPI, "--app", goWorker,
		"--app", "sleep 600",
		"--app", `curl --silent --noproxy '*' "https://127.0.0.1:$RABBIT_PORT"`,
		"--app", `AMQP_URL=amqp://nobody:hunter2@127.0.0.1:$RABBIT_PORT/ $BUILT/careless`,
		"--app", "$BUILT/careless",
		"--app", fmt.Sprintf("PORT=%d %s", freePort(g), goAPI),
		"--drive", `./load.sh; echo worn out >&2; exit 7`)
	g.Eventually(session).Should(gexec.Exit(3))
	for _, reason := range []string{
		"sleep never connected", "it speaks TLS", "careless never connected", `declaring the queue "hello" is refused: PRECONDITION_FAILED`,
		"careful-3 connected but stayed silent", "exit status 7; it said: worn out",
	} {
		g.Expect(string(session.Out.Contents())).To(And(ContainSubstring(reason), Not(ContainSubstring("hunter2"))))
	}
}

func TestDockerNoApplicationOutlivesAKilledStoat(t *testing.T) {
	g := NewWithT(t)
	buildSamples(t)
	t.Setenv("PORT", strconv.Itoa(freePort(g)))
	port := freePort(g)
	session := startVerify(t, g, "--faults", "restart", "--compose", filepath.Join(os.Getenv("BUILT"), "compose", "compose.yaml"), "--broker-service", "rabbitmq",
		"--app", fmt.Sprintf("PORT=%d %s & wait", port, goAPI), "--drive", fmt.Sprintf("./load.sh & PORT=%d ./load.sh", port))
	g.Eventually(session).Should(gbytes.Say("at work"))
	docker := func(arguments ...string) (string, error) {
		output, err := exec.Command("docker", arguments...).Output()
		return string(output), err
	}
	relay, err := docker("ps", "--filter", "publish="+os.Getenv("PORT"), "--format", `run={{.Label "stoat.run"}}`)
	run := regexp.MustCompile(`run=\w+`).FindString(relay)
	g.Expect(run, err).NotTo(BeEmpty())

	session.Kill()
	for _, list := range [][]string{{"ps", "--all"}, {"network", "ls"}, {"volume", "ls"}} {
		g.Eventually(func() (string, error) { return docker(append(list, "--quiet", "--filter", "label=stoat."+run)...) }).Should(BeEmpty())
	}
	g.Expect(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))).Error().To(HaveOccurred(), "a command's child has ended too")
}
