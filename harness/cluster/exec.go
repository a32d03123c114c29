package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/stoat-harness/stoat/harness/await"
)

// command is a program to run inside a container.
type command struct {
	container string
	user      string
	input     string
	arguments []string
}

// exec runs a command and returns its standard output. testcontainers-go's Exec has no
// standard input and can add 100 ms to each call, which polling cannot afford.
func (e *Engine) exec(ctx context.Context, c command) (string, error) {
	created, err := e.docker.ExecCreate(ctx, c.container, client.ExecCreateOptions{
		Cmd: c.arguments, User: c.user, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return "", err
	}
	stream, err := e.docker.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return "", err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	go func() {
		// A command that ends without reading its input explains itself through its exit code.
		_, _ = io.WriteString(stream.Conn, c.input)
		_ = stream.CloseWrite()
	}()

	var stdout, stderr bytes.Buffer
	if _, err := stdcopy.StdCopy(&stdout, &stderr, stream.Reader); ctx.Err() != nil {
		return "", fmt.Errorf("no answer: %w", context.Cause(ctx))
	} else if err != nil {
		return "", err
	}
	var state client.ExecInspectResult
	err = await.Until(ctx, 10*time.Second, "the exit code", func(ctx context.Context) (err error) {
		if state, err = e.docker.ExecInspect(ctx, created.ID, client.ExecInspectOptions{}); err == nil && state.Running {
			return fmt.Errorf("process %d still runs", state.PID)
		}
		return err
	})
	if errors.Is(err, await.ErrTimeout) { // callers take that for a broker that was too slow
		return "", errors.New("the Docker engine " + err.Error())
	}
	if err == nil && state.ExitCode != 0 {
		err = fmt.Errorf("exit %d: %s", state.ExitCode, strings.TrimSpace(stdout.String()+stderr.String()))
	}
	return stdout.String(), err
}
