package interop

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const greet = `echo '{"library":"sh","version":"1"}'; `

func scripted(t *testing.T, script string) *adapter {
	a := &adapter{dir: t.TempDir(), patience: patience, Name: "sh", Command: func() (*exec.Cmd, error) {
		command := exec.Command("sh", "-c", script)
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return command, nil
	}}
	t.Cleanup(func() { a.stop() })
	return a
}

func TestACrashIsAResultAndTheNextOrderGetsANewProcess(t *testing.T) {
	g := NewWithT(t)
	a := scripted(t, greet+`while read -r order; do case $order in *poison*) echo boom >&2; exit 7;; *odd*) echo '{"error":"no"}';; *) echo '{}';; esac; done`)
	message := header("any", text("a")).message
	g.Expect(a.send(t.Context(), message, "poison")).To(Equal(failure{Crashed, "it ended (exit status 7): boom"}))
	g.Expect(a.send(t.Context(), message, "plain")).To(BeZero())
	g.Expect(a.send(t.Context(), message, "odd")).To(Equal(failure{Unsendable, "no"}))
	_, failed, err := a.receive(t.Context(), "odd")
	g.Expect(failed, err).To(Equal(failure{Crashed, "no"}))
}

func TestAClientThatKeepsHangingEndsTheRun(t *testing.T) {
	g, a := NewWithT(t), scripted(t, greet+"sleep 600")
	for silences := 1; silences <= maxSilences+1; silences++ {
		a.patience = patience
		g.Expect(a.start(t.Context())).To(Succeed())
		a.patience = time.Millisecond
		_, failed, err := a.receive(t.Context(), "queue")
		g.Expect(failed.result).To(Equal(Crashed))
		g.Expect(err != nil).To(Equal(silences > maxSilences))
	}
}

func TestAnAdapterThatBreaksTheProtocolIsNamedWithTheCause(t *testing.T) {
	for script, want := range map[string]string{
		"echo no such library >&2; exit 1":                            "no such library",
		"echo Welcome":                                                "must first print",
		greet + "read -r order; echo DEBUG":                           "logs belong on stderr",
		greet + "read -r order; echo '{}'":                            `neither "received" nor "error"`,
		greet + `read -r order; echo '{"received":{}}'`:               "did not write the body",
		greet + `read -r order; echo '{"received":{"exchange":"a"}}'`: "one key",
	} {
		_, _, err := scripted(t, script).receive(t.Context(), "queue")
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("the client sh"), ContainSubstring(want))))
	}
}
