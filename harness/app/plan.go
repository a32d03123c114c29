// Package app runs a team's own programs, unmodified: commands, a Compose project, and the
// command that drives them. It knows nothing of AMQP.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultPatience covers the longest common pause between two tries to connect.
const DefaultPatience = 35 * time.Second

// Plan says what to run. Commands are run by `sh -c` in the current directory.
type Plan struct {
	// Commands are applications, each started again when it exits.
	Commands []string
	// Listen is a port on 127.0.0.1 for applications whose broker address is fixed, or 0.
	Listen int
	// Compose is a Compose file, whose BrokerService is replaced.
	Compose, BrokerService string
	// Drive puts load on the applications, and is run again each time that it succeeds.
	Drive string
	// Patience is how long an application may take to start or to recover. 0 is DefaultPatience.
	Patience time.Duration
}

// Given says whether the plan has any application.
func (p Plan) Given() bool { return p.Starts() || p.Listen != 0 }

// Starts says whether stoat starts any, and so can end it.
func (p Plan) Starts() bool { return len(p.Commands) > 0 || p.Compose != "" }

// ListenAddr is the fixed address.
func (p Plan) ListenAddr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Listen)) }

// Validate finds what it can before any broker is booted.
func (p Plan) Validate(ctx context.Context) error {
	blank := func(command string) bool { return strings.TrimSpace(command) == "" }
	switch {
	case slices.ContainsFunc(p.Commands, blank):
		return errors.New("--app is empty")
	case p.Drive != "" && blank(p.Drive):
		return errors.New("--drive is empty")
	case p.Listen < 0 || p.Listen > 65535:
		return fmt.Errorf("--listen is %d; a port is 1 to 65535", p.Listen)
	case p.Patience < 0:
		return fmt.Errorf("--patience is %s; it cannot be negative", p.Patience)
	case p.BrokerService != "" && p.Compose == "":
		return errors.New("--broker-service needs --compose")
	case p.Drive != "" && !p.Given():
		return errors.New("--drive needs an application to drive: give --app, --listen or --compose")
	}
	if p.Listen != 0 {
		listener, err := net.Listen("tcp", p.ListenAddr())
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		_ = listener.Close()
	}
	if p.Compose == "" {
		return nil
	}
	_, err := LoadProject(ctx, p.Compose, p.BrokerService)
	return err
}

// Host is what programs need of the run that they are part of.
type Host struct {
	// Guard has a process group killed if this process dies first.
	Guard func(processGroup int) (release func())
	// Log opens the log of a program.
	Log func(name string) io.Writer
	// Secrets are kept out of logs and errors.
	Secrets *Secrets
}

// Program is an application that is started again whenever it ends.
type Program interface {
	// Kill sends SIGKILL, and returns once it has ended.
	Kill(context.Context) error
	// Restart sends SIGTERM first.
	Restart(context.Context) error
	Status() Status
	// Finished is true of a job that has succeeded, and is not run again.
	Finished() bool
}

// Status is how a program has fared.
type Status struct {
	// Exits counts the times that it ended unasked, and Failures those with an error. LastExit says how.
	Exits, Failures int
	LastExit        string
	// LastWords is the end of its output.
	LastWords string
}

func (s *Status) count(exit string, failed bool) {
	if s.Exits, s.LastExit = s.Exits+1, exit; failed {
		s.Failures++
	}
}

var (
	plainName = regexp.MustCompile(`^[\w.-]+$`)
	launchers = regexp.MustCompile(`^(exec|env|sh|bash|node|npx|npm|yarn|run|start|python[\d.]*|ruby|bundle|php|java|dotnet|go|\.)$`)
)

// NameOf is a short name for a command, such as "worker.js". The whole line may hold secrets, so no report shows it.
func NameOf(command string) string {
	var launcher string
	var unknown bool
	words := strings.Fields(command)
	for len(words) > 3 && words[0] == "cd" {
		words = words[3:] // cd DIR &&
	}
	for _, word := range words {
		switch name := path.Base(word); {
		case strings.ContainsAny(word, `"'`) || strings.HasPrefix(word, "--"):
			return cmp.Or(launcher, "app") // what follows may be a value
		case strings.Contains(word, "=") || strings.HasPrefix(word, "-"):
		case !plainName.MatchString(name):
			launcher, unknown = cmp.Or(launcher, "app"), true
		case unknown && path.Ext(name) == "":
			return launcher // only a script's name is surely no value
		case launchers.MatchString(name):
			launcher = cmp.Or(launcher, name)
		default:
			return name
		}
	}
	return cmp.Or(launcher, "app")
}
