package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/gomega"
)

const patience = 30 * time.Second

// deafBroker accepts connections and says nothing.
func deafBroker(t *testing.T) Broker {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	return Broker{Port: listener.Addr().(*net.TCPAddr).Port}
}

// scripted starts a shell script as a client. A server of the test's own answers its HTTP.
func scripted(t *testing.T, script string, events func([]byte)) *Process {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "{}") }))
	t.Cleanup(server.Close)
	script = strings.ReplaceAll(script, "READY", fmt.Sprintf("echo %d >&4", server.Listener.Addr().(*net.TCPAddr).Port))
	return start(t, Launch{Language: Custom("sh", script, ""), Role: Publisher, Name: "sh-1", Events: events})
}

func start(t *testing.T, launch Launch) *Process {
	process, err := new(Runtimes).Start(t.Context(), launch)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { process.Kill() })
	return process
}

func TestKillDropsTheTornLineAndEndsChildren(t *testing.T) {
	g := NewWithT(t)
	var events bytes.Buffer
	process := scripted(t, `printf 'one\ntwo\nto' >&3; sleep 600 & READY; wait`, func(lines []byte) { events.Write(lines) })
	g.Expect(process.Kill()).To(Equal("signal: killed"))
	g.Expect(events.String()).To(Equal("one\ntwo\n"))
	g.Expect(process.Err()).NotTo(HaveOccurred())
}

func TestLinesSurviveAnySplit(t *testing.T) {
	whole := "a\n\n" + strings.Repeat("long", 40_000) + "\nb\n"
	var got strings.Builder
	readLines(iotest.OneByteReader(strings.NewReader(whole+"torn")), func(lines []byte) {
		NewWithT(t).Expect(string(lines)).To(HaveSuffix("\n"))
		got.Write(lines)
	})
	NewWithT(t).Expect(got.String()).To(Equal(whole))
}

func TestDeathUnaskedKeepsTheLog(t *testing.T) {
	for _, status := range []int{0, 3} {
		g := NewWithT(t)
		process := scripted(t, fmt.Sprint("echo body; echo last words >&2; READY; exit ", status), nil)
		g.Eventually(process.Done(), patience).Should(BeClosed())
		process.Kill() // a kill that comes too late must not hide the death
		g.Expect(process.Err()).To(MatchError(And(ContainSubstring("sh-1 died unasked (exit status %d)", status), ContainSubstring("last words"))))
		g.Expect(process.Printed()).To(Equal([]string{"body"}))
	}
}

func TestStartSaysWhyItFailed(t *testing.T) {
	for script, want := range map[string]string{
		"no-such-runtime publisher.rb": "no-such-runtime",
		"echo ready >&4; sleep 600":    `wrote "ready" to STOAT_PORT_FILE`,
		" ":                            "has no publisher command",
	} {
		_, err := new(Runtimes).Start(t.Context(), Launch{Language: Custom("sh", script, ""), Role: Publisher, Name: "sh-1"})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestStopKillsAClientThatStays(t *testing.T) {
	process := scripted(t, "READY; sleep 600", nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	NewWithT(t).Expect(process.Stop(ctx)).To(MatchError(ContainSubstring("did not stop")))
}

func TestGoClientRunsFromThisBinary(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("PREFETCH", "not for the client")
	process := start(t, Launch{Language: Go, Role: Consumer, Name: "go-1", Broker: deafBroker(t)})
	g.Expect(process.Health(t.Context())).To(Equal(Health{}))

	refusal, _ := errors.AsType[*Refusal](process.Pace(t.Context(), Pace{}))
	g.Expect(refusal).To(Equal(&Refusal{http.StatusConflict, "there is no subscription"}))

	g.Expect(process.Freeze()).To(Succeed())
	g.Eventually(func() string { return state(process.Pid()) }, patience).Should(HavePrefix("T"))
	g.Expect(process.Stop(t.Context())).To(Succeed())
	g.Expect(process.Thaw()).To(MatchError(ContainSubstring("has ended")))
}

func state(pid int) string {
	printed, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
	return strings.TrimSpace(string(printed))
}

func TestClientsEndWithTheHarness(t *testing.T) {
	const inside = "CLIENT_TEST_AS_HARNESS"
	if os.Getenv(inside) != "" {
		launch := Launch{Language: Go, Role: Publisher, Name: "go-1", Broker: deafBroker(t)}
		running, frozen := start(t, launch), start(t, launch)
		NewWithT(t).Expect(frozen.Freeze()).To(Succeed())
		NewWithT(t).Eventually(func() string { return state(frozen.Pid()) }, patience).Should(HavePrefix("T"))
		fmt.Println(running.Pid(), frozen.Pid())
		time.Sleep(patience)
		return
	}
	g := NewWithT(t)
	harness := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	harness.Env, harness.SysProcAttr = append(os.Environ(), inside+"=1"), &syscall.SysProcAttr{Setsid: true}
	printed, err := harness.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(harness.Start()).To(Succeed())
	var running, frozen int
	g.Expect(fmt.Fscan(printed, &running, &frozen)).To(Equal(2))
	g.Expect(harness.Process.Kill()).To(Succeed())
	g.Expect(harness.Wait()).To(HaveOccurred())
	for _, pid := range []int{running, frozen} {
		g.Eventually(func() string { return state(pid) }, patience).Should(Or(BeEmpty(), HavePrefix("Z")))
	}
}

func TestBadCommandsNameTheCause(t *testing.T) {
	g := NewWithT(t)
	process := scripted(t, "READY; sleep 600", nil)
	routes := []Route{{Key: "orders"}}
	for want, stream := range map[string]Stream{
		"needs a route": {},
		"window must be from 1 to 10000, not 10001": {Routes: routes, Window: 10_001},
		"window of 2":   {Routes: routes, Window: 1, Reorder: true},
		"rate":          {Routes: routes, Rate: -2},
		"routing key":   {Routes: []Route{{Key: strings.Repeat("k", 256)}}},
		"cannot encode": {Routes: []Route{{Headers: map[string]any{"f": t.Name}}}},
	} {
		g.Expect(process.Stream(t.Context(), stream)).To(MatchError(ContainSubstring(want)))
	}
	for want, subscription := range map[string]Subscription{
		"queue's name":                     {},
		"nothing can be handed back":       {Queue: "orders", AutoAck: true, RequeueEvery: 2},
		"batch must be from 1 to 5, not 6": {Queue: "orders", Prefetch: 5, Forward: &Forward{Batch: 6}},
		"is read with auto-ack":            {Queue: DirectReplyTo},
	} {
		g.Expect(process.Subscribe(t.Context(), subscription)).To(MatchError(ContainSubstring(want)))
	}
}
