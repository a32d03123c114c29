package app_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/stoat-harness/stoat/harness/app"
)

// bench is a host with one log for all programs.
type bench struct {
	*WithT
	app.Host
	log     *gbytes.Buffer
	guarded atomic.Int64
}

func newBench(t *testing.T) *bench {
	b := &bench{WithT: NewWithT(t), log: gbytes.NewBuffer()}
	b.SetDefaultEventuallyTimeout(30 * time.Second)
	b.Host = app.Host{Secrets: &app.Secrets{}, Log: func(string) io.Writer { return b.log }, Guard: func(int) func() {
		b.guarded.Add(1)
		return func() { b.guarded.Add(-1) }
	}}
	return b
}

func TestACommandIsStartedAgainHoweverItEnds(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	process := b.Start("once", `echo "at $AMQP_URL"; exit 0`, []string{"AMQP_URL=amqp://user:hunter2@127.0.0.1:1/"})
	b.Eventually(process.Status).Should(HaveField("Exits", BeNumerically(">=", 2)))
	process.Stop()
	b.Expect(process.Status()).To(And(HaveField("LastExit", "exit status 0"), HaveField("LastWords", ContainSubstring("amqp://user:[secret]@127.0.0.1"))))
	b.Expect(string(b.log.Contents())).NotTo(ContainSubstring("hunter2"))
	b.Expect(b.guarded.Load()).To(BeZero())
}

func TestKillAndStopReachChildrenThatIgnoreSIGTERM(t *testing.T) {
	t.Parallel()
	b, pipe := newBench(t), filepath.Join(t.TempDir(), "pipe")
	b.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	process := b.Start("stubborn", `trap '' TERM; { echo up; exec sleep 60; } > "$PIPE" & wait`, []string{"PIPE=" + pipe})
	for _, end := range []func(){func() { b.Expect(process.Kill(t.Context())).To(Succeed()) }, process.Stop} {
		child, err := os.Open(pipe)
		b.Expect(err).NotTo(HaveOccurred())
		b.Expect(io.ReadFull(child, make([]byte, 3))).To(Equal(3))
		b.Eventually(b.guarded.Load).Should(BeEquivalentTo(1))
		end()
		b.Eventually(gbytes.BufferReader(child)).Should(HaveField("Closed()", true))
		b.Expect(child.Close()).To(Succeed())
	}
	b.Expect(process.Status().Exits).To(BeZero(), "both ends were asked for")
}

func TestADriveIsRunAgainAndItsLinesAreTokens(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	drive := b.Drive(`echo chatter >&2; [ $STOAT_ROUND -lt 3 ] || { printf half; echo waiting >&2; exec sleep 60; }; printf '\357\273\277 same \r\n\nlast-%s' $STOAT_ROUND`, nil)
	b.Eventually(b.log).Should(gbytes.Say("waiting"))
	drive.Stop()
	b.Expect(drive.Tokens()).To(Equal(map[string]int{"same": 2, "last-1": 1, "last-2": 1}))
	b.Expect(drive.Err()).NotTo(HaveOccurred())
}

func TestADriveThatFailsOrPrintsTooMuchSaysSo(t *testing.T) {
	t.Parallel()
	for line, reason := range map[string]string{
		`echo refused >&2; exit 7`: "round 1: exit status 7; it said: refused",
		`printf '%0100000d\n' 1`:   "too long for a token",
	} {
		b := newBench(t)
		drive := b.Drive(line, nil)
		b.Eventually(drive.Err).Should(MatchError(ContainSubstring(reason)))
		drive.Stop()
	}
}

func TestANameShowsNoArgument(t *testing.T) {
	for command, name := range map[string]string{
		"node worker.js": "worker.js", "PASSWORD=x python3.11 -u src/api.py hunter2": "api.py", "cd shop && npm run consume": "consume",
		"./bin/relay amqp://a:b@c": "relay", "node -e 'login(hunter2)'": "node", "java --password hunter2": "java", "$X": "app", "$BIN/shop hunter2": "shop",
		"$SHOP hunter2": "app",
	} {
		NewWithT(t).Expect(app.NameOf(command)).To(Equal(name))
	}
}

func TestSecretsAreHidden(t *testing.T) {
	var secrets app.Secrets
	secrets.AddVariables("DB_PASSWORD=one one", "STRIPE_API_KEY=two-two", "URL=postgres://me:thr%40ee@db/x", "KEYBOARD=plain", "TOKEN_TTL=60")
	secrets.AddCommand(`SECRET='four' run --api-key five --password=six6 --name plain`)
	NewWithT(t).Expect(secrets.Hide("one one one+one two-two thr@ee four five six6 redis://:p@ss@host plain 60")).
		To(Equal(strings.Repeat("[secret] ", 7) + "redis://:[secret]@host plain 60"))
}

func TestABadPlanIsRefusedWithItsCause(t *testing.T) {
	g := NewWithT(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer taken.Close()
	t.Setenv("PATH", "")
	port := taken.Addr().(*net.TCPAddr).Port
	for cause, plan := range map[string]app.Plan{
		"--app is empty": {Commands: []string{" "}}, "a port is 1 to 65535": {Listen: 70000}, strconv.Itoa(port): {Listen: port},
		"needs --compose": {BrokerService: "mq"}, "needs an application": {Drive: "x"}, "no such file": {Compose: "absent.yaml"},
		"needs Docker Compose": {Compose: "../../testdata/apps/compose/compose.yaml"},
	} {
		g.Expect(plan.Validate(t.Context())).To(MatchError(ContainSubstring(cause)))
	}
}
