package app

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// stopGrace is the time between SIGTERM and SIGKILL.
	stopGrace    = 2 * time.Second
	restartDelay = 500 * time.Millisecond
)

// errKill, as the cause of a context's end, leaves a process no grace.
var errKill = errors.New("killed")

// shell makes a command whose output is not kept in a buffer, where a kill would lose it.
func shell(ctx context.Context, line string, variables []string) *exec.Cmd {
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.Env = append(append(os.Environ(), "PYTHONUNBUFFERED=1"), variables...)
	return command
}

// run runs a command that was made with ctx in a process group of its own, none of which outlives it.
func (h Host) run(ctx context.Context, command *exec.Cmd) error {
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, stopGrace
	command.Cancel = func() error {
		if errors.Is(context.Cause(ctx), errKill) {
			return syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		}
		return syscall.Kill(-command.Process.Pid, syscall.SIGTERM)
	}
	if err := command.Start(); err != nil {
		return err
	}
	defer h.Guard(command.Process.Pid)()
	err := command.Wait()
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // it fails if no child is left
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // it succeeded, and a child kept its output open
	}
	return err
}

// Process is a command that is started again whenever it ends, as an orchestrator would.
type Process struct {
	log  *Log
	stop context.CancelFunc
	done chan struct{}

	mu     sync.Mutex
	status Status
	kill   context.CancelCauseFunc // of this life
	ended  chan struct{}
}

// Start runs a command, with more variables in its environment, until Stop.
func (h Host) Start(name, line string, variables []string) *Process {
	ctx, stop := context.WithCancel(context.Background())
	p := &Process{log: h.NewLog(name), stop: stop, done: make(chan struct{})}
	life := p.newLife(ctx)
	go func() {
		defer close(p.done)
		for ; ctx.Err() == nil; life = p.newLife(ctx) {
			command := shell(life, line, variables)
			command.Stdout, command.Stderr = p.log, p.log
			p.noteEnd(life, h.run(life, command))
			pause(ctx, restartDelay)
		}
	}()
	return p
}

func (p *Process) newLife(ctx context.Context) (life context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	life, p.kill = context.WithCancelCause(ctx)
	p.ended = make(chan struct{})
	return life
}

func (p *Process) noteEnd(life context.Context, err error) {
	how := "exit status 0"
	if err != nil {
		how = err.Error()
	}
	p.log.say("it ended (%s)", how)
	p.mu.Lock()
	defer p.mu.Unlock()
	if life.Err() == nil {
		p.status.count(how, err != nil)
	}
	p.kill(nil)
	close(p.ended)
}

// Kill sends SIGKILL to the command and its children. It is then started again.
func (p *Process) Kill(ctx context.Context) error { return p.end(ctx, errKill) }

// Restart is Kill with SIGTERM and some grace first.
func (p *Process) Restart(ctx context.Context) error { return p.end(ctx, nil) }

func (p *Process) end(ctx context.Context, cause error) error {
	p.mu.Lock()
	ended := p.ended
	p.kill(cause)
	p.mu.Unlock()
	select {
	case <-ended:
	case <-p.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// Stop ends it for good: SIGTERM, and soon SIGKILL.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// Status is how it has fared.
func (p *Process) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := p.status
	status.LastWords = p.log.LastWords()
	return status
}

// Finished is never true: a command is started again however it ends.
func (p *Process) Finished() bool { return false }

// pause reports whether the whole time passed.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
