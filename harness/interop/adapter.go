package interop

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stoat-harness/stoat/publishers/contract"
)

const (
	// patience bounds every wait. It is far above what a client needs, also on a busy machine.
	patience = 30 * time.Second
	// maxSilences is how often a client may use up all that patience before the run is given up.
	maxSilences  = 3
	longestLine  = 4 << 20
	longestCause = 300
)

// Client is a row and a column of the matrix.
type Client struct {
	Name string
	// Command makes the adapter's process, in a process group of its own, anew after each crash.
	Command func() (*exec.Cmd, error)
	// Missing is why this machine cannot run it. Its cells are then shown as not run.
	Missing error
}

// adapter drives a client's process, and starts another when that one has crashed.
type adapter struct {
	Client
	greeting    contract.Greeting
	environment []string
	dir         string // for its log and the bodies that it receives
	patience    time.Duration
	silences    int

	command *exec.Cmd // nil while there is no process
	orders  io.WriteCloser
	answers *bufio.Scanner
}

var errSilent = errors.New("it gave no answer in time")

func (a *adapter) file(suffix string) string { return filepath.Join(a.dir, a.Name+suffix) }

func (a *adapter) start(ctx context.Context) error {
	command, err := a.Command()
	if err != nil {
		return err
	}
	log, err := os.Create(a.file(".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command.Env, command.Stderr = append(command.Env, a.environment...), log
	if a.orders, err = command.StdinPipe(); err != nil {
		return err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot start the client %s: %w", a.Name, err)
	}
	a.command, a.answers = command, bufio.NewScanner(stdout)
	a.answers.Buffer(nil, longestLine)
	line, err := a.converse(ctx, nil)
	if err != nil {
		return fmt.Errorf("the client %s did not start: %w", a.Name, err)
	}
	if json.Unmarshal(line, &a.greeting) != nil || a.greeting.Library == "" || a.greeting.Version == "" {
		return fmt.Errorf(`the client %s must first print {"library":"NAME","version":"1.2.3"}, not %.200q`, a.Name, line)
	}
	return nil
}

// converse writes a line and reads one. After an error the process is gone.
func (a *adapter) converse(ctx context.Context, line []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.patience, errSilent)
	defer cancel()
	group := a.command.Process.Pid
	spare := context.AfterFunc(ctx, func() { _ = syscall.Kill(-group, syscall.SIGKILL) })
	_, _ = a.orders.Write(line) // a process that has ended gives no answer either
	answered := a.answers.Scan()
	if spare() && answered {
		return a.answers.Bytes(), nil
	}
	ending := a.stop()
	if err := errors.Join(context.Cause(ctx), a.answers.Err()); err != nil {
		return nil, err
	}
	log, _ := os.ReadFile(a.file(".log")) // without it, the ending is all that there is to say
	return nil, fmt.Errorf("it ended (%s): %s", ending, strings.TrimSpace(string(log[max(0, len(log)-4*longestCause):])))
}

// stop gives the process a moment to close its connection, and says how it ended.
func (a *adapter) stop() string {
	if a.command == nil {
		return ""
	}
	command := a.command
	a.command = nil
	kill := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	_ = a.orders.Close()
	defer time.AfterFunc(time.Second, kill).Stop()
	_ = command.Wait() // ProcessState says how it ended
	kill()             // a command's children
	return command.ProcessState.String()
}

// ask gives a failure for what the library or its process did, and an error if the run cannot go on.
// An error that the adapter reports counts as the given result.
func (a *adapter) ask(ctx context.Context, order contract.Order, onError Result) (*contract.Message, failure, error) {
	if a.command == nil {
		if err := a.start(ctx); err != nil {
			return nil, failure{}, err
		}
	}
	line, _ := json.Marshal(order) // strings always encode
	line, err := a.converse(ctx, append(line, '\n'))
	switch {
	case ctx.Err() != nil:
		return nil, failure{}, context.Cause(ctx)
	case errors.Is(err, errSilent):
		return nil, failure{Crashed, err.Error()}, a.countSilence(err)
	case err != nil:
		return nil, failure{Crashed, err.Error()}, nil //nolint:nilerr // a result, and no failure of the harness
	}
	var answer contract.Answer
	if err := json.Unmarshal(line, &answer); err != nil {
		return nil, failure{}, fmt.Errorf("the client %s answered %.200q (its logs belong on stderr): %w", a.Name, line, err)
	}
	if answer.Error != "" {
		return nil, failure{onError, fmt.Sprintf("%.*s", longestCause, answer.Error)}, nil
	}
	return answer.Received, failure{}, nil
}

func (a *adapter) countSilence(last error) error {
	if a.silences++; a.silences > maxSilences {
		return fmt.Errorf("the client %s was waited for in vain %d times; the last time, %w", a.Name, a.silences, last)
	}
	return nil
}

func (a *adapter) send(ctx context.Context, message contract.Message, bodyFile string) (failure, error) {
	_, failed, err := a.ask(ctx, contract.Order{Send: &message, BodyFile: bodyFile}, Unsendable)
	return failed, err
}

func (a *adapter) receive(ctx context.Context, queue string) (arrival, failure, error) {
	bodyFile := a.file(".body")
	defer os.Remove(bodyFile) // the next answer must not find this body
	message, failed, err := a.ask(ctx, contract.Order{Receive: queue, BodyFile: bodyFile}, Crashed)
	if err != nil || failed.happened() {
		return arrival{}, failed, err
	}
	if message == nil {
		return arrival{}, failed, fmt.Errorf(`the client %s answered an order to receive with neither "received" nor "error"`, a.Name)
	}
	body, err := os.ReadFile(bodyFile)
	if err != nil {
		return arrival{}, failed, fmt.Errorf("the client %s did not write the body to body_file: %w", a.Name, err)
	}
	return arrival{*message, scalar("body", digest(body))}, failed, nil
}
