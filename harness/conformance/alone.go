package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/publishers/contract"
)

var listening = regexp.MustCompile(`listens on (http://127\.0\.0\.1:\d+)\n`)

// loner is a client that runs as a user would run it, with none of the harness's variables.
type loner struct {
	command        *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

func (t *trial) startAlone(role client.Role, variables ...string) *loner {
	command, err := t.runtimes.Command(t.language, role)
	t.must(err)
	l := &loner{command: command, exited: make(chan struct{})}
	command.Env = append(append(command.Env, t.viaTap.Environment()...), variables...)
	command.Stdout, command.Stderr = &l.stdout, &l.stderr
	t.must(command.Start())
	go func() {
		_ = command.Wait() // ProcessState says how it ended
		close(l.exited)
	}()
	t.afterwards(func() {
		if !l.ended() {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
			<-l.exited
		}
	})
	return l
}

func (l *loner) ended() bool {
	select {
	case <-l.exited:
		return true
	default:
		return false
	}
}

// awaitURL is where a loner says that it listens, or "" if it ended first.
func (t *trial) awaitURL(l *loner) (url string) {
	t.await("the line `listens on http://127.0.0.1:PORT` on stderr", func(context.Context) error {
		found := listening.FindStringSubmatch(l.stderr.String())
		if found != nil {
			url = found[1]
		}
		return unless(found != nil || l.ended(), "it wrote %q", &l.stderr)
	})
	return url
}

// listenAlone starts a built-in client on its default port. Where another program has that port,
// the client must say so, and is started again on a free one.
func (t *trial) listenAlone(role client.Role) (*loner, string) {
	if port, builtIn := map[client.Language]int{client.Go: 4000, client.Node: 3000, client.Python: 5000, client.Ruby: 7300}[t.language]; builtIn {
		if role == client.Consumer {
			port++
		}
		l := t.startAlone(role)
		if url := t.awaitURL(l); url != "" {
			t.expect(url == fmt.Sprint("http://127.0.0.1:", port), "the %s listens on %s, not on port %d", role, url, port)
			return l, url
		}
		t.expect(strings.Contains(l.stderr.String(), strconv.Itoa(port)), "the %s ended with %q", role, &l.stderr)
	}
	l := t.startAlone(role, "PORT=0")
	url := t.awaitURL(l)
	t.expect(url != "", "the %s ended with %q", role, &l.stderr)
	return l, url
}

func runsAlone(t *trial) {
	t.useFixedQueues()
	consumer, _ := t.listenAlone(client.Consumer)
	t.awaitReady(contract.PublishQueue, 0)
	_, url := t.listenAlone(client.Publisher)
	t.ask(url, post("/publish/hello"), http.StatusOK)
	t.ask(url, post("/publish/w%C3%B6rld"), http.StatusOK)
	t.ask(url, request{method: http.MethodPost, target: contract.EndStreamPath, body: "{}"}, http.StatusNotFound)
	t.await("the consumer to print both bodies and nothing else", func(context.Context) error {
		if consumer.ended() {
			return await.Hopeless(fmt.Errorf("it ended with %q", &consumer.stderr))
		}
		return unless(consumer.stdout.String() == "hello\nwörld\n", "it printed %q", &consumer.stdout)
	})
}

func refusesBadSettings(t *trial) {
	for name, value := range map[string]string{"RABBIT_PORT": "amqp", "PREFETCH": "-1"} {
		l := t.startAlone(client.Consumer, "PORT=0", name+"="+value)
		t.expect(t.awaitURL(l) == "", "it runs with %s=%s", name, value)
		t.expect(!l.command.ProcessState.Success() && strings.Contains(l.stderr.String(), name), "with %s=%s it ended with %s and %q", name, value, l.command.ProcessState, &l.stderr)
	}
}
