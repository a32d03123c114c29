package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Broker says where a client connects. A zero field takes the client's default.
type Broker struct {
	Host      string
	Port      int
	Username  string
	Password  string
	VHost     string
	Heartbeat time.Duration // rounded up to whole seconds
}

// Launch describes one client process.
type Launch struct {
	Language Language
	Role     Role
	// Name is the `client` of its events and the start of its message ids, so it must be unique in a history.
	Name   string
	Broker Broker
	Epoch  time.Time
	// Log gets what the client writes to stdout and stderr. It may be nil.
	Log io.Writer
	// Events gets whole lines, from one goroutine. The slice is valid only during the call. It may be nil.
	Events func(wholeLines []byte)
}

// Environment is the variables that point a client at this broker.
func (b Broker) Environment() []string {
	number := func(value int) string {
		if value == 0 {
			return ""
		}
		return strconv.Itoa(value)
	}
	return []string{
		"RABBIT_HOST=" + b.Host, "RABBIT_PORT=" + number(b.Port),
		"RABBIT_USERNAME=" + b.Username, "RABBIT_PASSWORD=" + b.Password, "RABBIT_VHOST=" + b.VHost,
		"RABBIT_HEARTBEAT=" + number(int(math.Ceil(b.Heartbeat.Seconds()))),
	}
}

// Command is a client's program as a user would run it alone, in a process group of its own. None
// of the clients' variables is inherited: add those that it needs to Env.
func (r *Runtimes) Command(language Language, role Role) (*exec.Cmd, error) {
	folder, known := map[Role]string{Publisher: "publishers", Consumer: "consumers", Adapter: "publishers"}[role]
	if !known {
		return nil, fmt.Errorf("a client is a publisher or a consumer, not %q", role)
	}
	source := filepath.Join(r.dir, folder, language.name, string(role))
	var command *exec.Cmd
	switch language {
	case Go:
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		command = exec.Command(self)
		command.Args[0] = "stoat-go-" + string(role)
		command.Env = []string{goRoleVariable + "=" + string(role)}
	case Node:
		command = exec.Command("node", source+".js")
	case Python:
		command = exec.Command(r.installed.Python, "-E", source+".py")
	case Ruby:
		command = exec.Command("ruby", source+".rb")
	default:
		line := map[Role]string{Publisher: language.publisherCommand, Consumer: language.consumerCommand, Adapter: language.adapterCommand}[role]
		if strings.TrimSpace(line) == "" {
			return nil, fmt.Errorf("the client %q has no %s command", language, role)
		}
		command = exec.Command("sh", "-c", line)
		command.Env = []string{"STOAT_SOURCES=" + r.dir}
	}
	for _, variable := range os.Environ() {
		switch name, _, _ := strings.Cut(variable, "="); name {
		case "PORT", "HTTP_HOST", "QUEUE", "PREFETCH":
		default:
			if !strings.HasPrefix(name, "RABBIT_") && !strings.HasPrefix(name, "STOAT_") {
				command.Env = append(command.Env, variable)
			}
		}
	}
	// Signals then reach a command's children, and Ctrl-C reaches only the harness. If the harness
	// dies while the client is frozen, the kernel sends the orphaned group SIGHUP and SIGCONT.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command, nil
}

// Start runs a client and returns when its HTTP answers. ctx bounds only the start.
func (r *Runtimes) Start(ctx context.Context, launch Launch) (*Process, error) {
	if launch.Name == "" {
		return nil, errors.New("a client needs a name")
	}
	command, err := r.Command(launch.Language, launch.Role)
	if err != nil {
		return nil, err
	}
	command.Env = append(append(command.Env, launch.Broker.Environment()...),
		"PORT=0", "STOAT_CLIENT="+launch.Name, "STOAT_EVENTS=/dev/fd/3", "STOAT_PORT_FILE=/dev/fd/4",
		"STOAT_EPOCH="+strconv.FormatInt(cmp.Or(launch.Epoch, time.Now()).UnixMicro(), 10))
	p := &Process{
		launch: launch, runtimes: r, command: command, done: make(chan struct{}),
		output: &output{log: launch.Log},
		// A connection for each request: one that is reused may be closed under a POST.
		http: &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{DisableKeepAlives: true}},
	}
	ports, err := p.spawn()
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", p, err)
	}
	if err := p.awaitHTTP(ctx, ports); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// spawn starts the process and the readers of its pipes. The channel gives the port that it reports.
func (p *Process) spawn() (<-chan string, error) {
	ports := make(chan string, 1)
	readers := []func(io.Reader){
		func(stdout io.Reader) { readLines(stdout, p.output.addPrinted) },
		func(stderr io.Reader) { _, _ = io.Copy(p.output, stderr) },
		func(events io.Reader) { readLines(events, p.launch.Events) },
		func(port io.Reader) {
			if line, err := bufio.NewReader(port).ReadString('\n'); err == nil {
				ports <- strings.TrimSpace(line)
			}
		},
	}
	var reading sync.WaitGroup
	var ends []*os.File
	for _, read := range readers {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer theirs.Close()
		ends = append(ends, theirs)
		reading.Go(func() {
			defer ours.Close()
			read(ours)
		})
	}
	p.command.Stdout, p.command.Stderr, p.command.ExtraFiles = ends[0], ends[1], ends[2:]
	var err error
	if p.stdin, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go p.reap(&reading)
	return ports, nil
}

func (p *Process) awaitHTTP(ctx context.Context, ports <-chan string) error {
	select {
	case port := <-ports:
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return fmt.Errorf("%s wrote %q to STOAT_PORT_FILE, which is not a port", p, port)
		}
		p.url = "http://127.0.0.1:" + port
		_, err := p.Health(ctx)
		return err
	case <-p.done:
		return p.Err()
	case <-ctx.Done():
		return fmt.Errorf("%s reported no port: %w%s", p, context.Cause(ctx), p.output.tail())
	}
}
