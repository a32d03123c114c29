package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// Process is one running client.
type Process struct {
	launch   Launch
	runtimes *Runtimes
	command  *exec.Cmd
	stdin    io.Closer
	output   *output
	http     *http.Client
	url      string
	done     chan struct{}

	mu              sync.Mutex
	killed, stopped bool
	reaped          bool
	err             error
}

// Name is the `client` of its events.
func (p *Process) Name() string { return p.launch.Name }

// Language is what it is written in.
func (p *Process) Language() Language { return p.launch.Language }

// Role says whether it publishes or consumes.
func (p *Process) Role() Role { return p.launch.Role }

// Pid is the id of the process and of its process group.
func (p *Process) Pid() int { return p.command.Process.Pid }

// URL is where its HTTP listens, without a final slash.
func (p *Process) URL() string { return p.url }

func (p *Process) String() string {
	return fmt.Sprintf("the %s %s %s", p.launch.Language, p.launch.Role, p.launch.Name)
}

// Done is closed when the process has ended and all its events have been handed over.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is not nil if the process died unasked, or failed while it stopped.
func (p *Process) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Printed is the lines that it has printed so far: one for each body without a line break.
func (p *Process) Printed() []string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return slices.Clone(p.output.printed)
}

func (p *Process) reap(reading *sync.WaitGroup) {
	_ = p.command.Wait()          // ProcessState says how it ended
	_ = p.signal(syscall.SIGKILL) // a command's children would keep the pipes open
	state := p.command.ProcessState
	status, _ := state.Sys().(syscall.WaitStatus)
	p.mu.Lock()
	p.reaped = true
	asked := p.killed && status.Signaled() && status.Signal() == syscall.SIGKILL || p.stopped && state.Success()
	p.mu.Unlock()

	reading.Wait()
	if !asked {
		p.mu.Lock()
		p.err = fmt.Errorf("%s died unasked (%s)%s", p, state, p.output.tail())
		p.mu.Unlock()
	}
	close(p.done)
}

func (p *Process) signal(signal syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reaped { // its id may be someone else's by now
		return fmt.Errorf("%s has ended", p)
	}
	if err := syscall.Kill(-p.Pid(), signal); err != nil {
		return fmt.Errorf("cannot signal %s: %w", p, err)
	}
	return nil
}

// Kill sends SIGKILL, waits for Done, and says how the process ended, such as "signal: killed".
// If it had already died by itself, Err says so.
func (p *Process) Kill() string {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	_ = p.signal(syscall.SIGKILL) // it fails only if the process has ended
	<-p.done
	return p.command.ProcessState.String()
}

// Stop has the client write its last events, close its connection and exit. It does not wait for
// confirms or work: see EndStream and Unsubscribe. When ctx ends first, the client is killed.
func (p *Process) Stop(ctx context.Context) error {
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	_ = p.stdin.Close()
	_ = p.Thaw() // it fails only if the process has ended
	select {
	case <-p.done:
		return p.Err()
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("%s did not stop and was killed: %w%s", p, context.Cause(ctx), p.output.tail())
	}
}

// Freeze suspends the process with SIGSTOP.
func (p *Process) Freeze() error { return p.signal(syscall.SIGSTOP) }

// Thaw resumes it with SIGCONT.
func (p *Process) Thaw() error { return p.signal(syscall.SIGCONT) }
