//go:build docker

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/playground"
	"github.com/stoat-harness/stoat/harness/report"
)

// The test binary is also the command, so that its children and its host are too.
func TestMain(m *testing.M) {
	if os.Getenv("BE_STOAT") != "" {
		main()
	}
	os.Exit(m.Run())
}

// emptyFolder moves the test to one, with a cache that has only the clients' libraries, so that
// `down` sees no cluster of the user's.
func emptyFolder(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can move the cache without moving the home folder")
	}
	g := NewWithT(t)
	usual, err := harness.CacheDir()
	g.Expect(err).NotTo(HaveOccurred())
	own, err := os.MkdirTemp("", "stoat") // t.TempDir is too long for a socket's path
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Mkdir(own+"/stoat", 0o755)).To(Succeed())
	libraries, _ := filepath.Glob(usual + "/clients-*")
	for _, folder := range libraries {
		g.Expect(os.Symlink(folder, filepath.Join(own, "stoat", filepath.Base(folder)))).To(Succeed())
	}
	t.Setenv("XDG_CACHE_HOME", own)
	t.Setenv("BE_STOAT", "1")
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	t.Chdir(t.TempDir())
	g.Expect(os.Symlink(self, "stoat")).To(Succeed()) // under Go's build folder it would take itself for `go run`
	t.Cleanup(func() {
		stoat(t, 0, "down")
		g.Expect(stoat(t, 0, "clean")).NotTo(ContainSubstring("removed"), "nothing was left behind")
		g.Expect(os.RemoveAll(own)).To(Succeed())
	})
}

func stoat(t *testing.T, code int, arguments ...string) string {
	t.Helper()
	return exits(t, code, exec.Command("./stoat", arguments...))
}

func exits(t *testing.T, code int, command *exec.Cmd) string {
	t.Helper()
	var progress strings.Builder
	command.Stderr = &progress
	printed, _ := command.Output()
	NewWithT(t).Expect(command.ProcessState.ExitCode()).To(Equal(code), "%v\n%s%s", command.Args, printed, &progress)
	return string(printed)
}

func TestDockerAClusterThatIsUpTakesFaultsAndRuns(t *testing.T) {
	emptyFolder(t)
	g := NewWithT(t)
	var status playground.Status
	g.Expect(json.Unmarshal([]byte(stoat(t, 0, "up", "--nodes", "1", "--free-ports", "--json")), &status)).To(Succeed())

	g.Expect(stoat(t, 0, "fault", "memory-alarm", "rabbit")).To(ContainSubstring("connection.blocked"))
	stoat(t, 2, "run", "--up", "hello from Node")
	g.Expect(stoat(t, 0, "fault", "heal")).To(ContainSubstring("healed memory-alarm rabbit"))
	g.Expect(stoat(t, 0, "run", "--up", "--repeat", "2", "hello from Node", "walk-through")).To(
		And(ContainSubstring("2 passed, 0 failed, 1 skipped"), Not(ContainSubstring("booting"))))
	stoat(t, 3, "run", "--up", "--max-stall", "1h", "hello from Node")

	answer, err := http.Post(status.Publishers["python"]+"/publish/still-here", "", nil)
	g.Expect(answer, err).To(HaveHTTPStatus(http.StatusOK))
	g.Expect(answer.Body.Close()).To(Succeed())
	g.Eventually(os.ReadFile, "30s").WithArguments(status.ConsumerLog).Should(ContainSubstring("still-here"))
}

func TestDockerAMissedBudgetFailsAgainByItsRerunCommand(t *testing.T) {
	emptyFolder(t)
	g := NewWithT(t)
	stoat(t, 1, "run", "--keep", "--max-p99", "1ns", "hello from Node")
	summary, err := report.Load("results")
	g.Expect(err).NotTo(HaveOccurred())
	failed := summary.Scenarios[0]
	g.Expect(check.File(filepath.Join("results", failed.History))).To(HaveField("Verdict", check.Violated))

	page, _, _ := strings.Cut(failed.Kept, ",")
	answer, err := http.Get(page)
	g.Expect(answer, err).To(HaveHTTPStatus(http.StatusOK), "the kept cluster outlives its run")
	g.Expect(answer.Body.Close()).To(Succeed())

	exits(t, 1, exec.Command("sh", "-c", failed.Rerun))
	g.Expect(report.Load("results/rerun")).To(HaveField("Scenarios", ConsistOf(HaveField("Digest", failed.Digest))))
}
