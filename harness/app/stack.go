package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/cluster"
)

const (
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	relayLimit   = time.Minute
	tidyLimit    = time.Minute
)

// Stack is a Compose project that runs, with a relay to stoat in its broker's place.
type Stack struct {
	// Notes say what was changed.
	Notes    []string
	Services map[string]*Service

	host    Host
	project *Project
	lodging cluster.Lodging
	tunnel  tunnel
	// endSupervision returns once no container is started any more.
	endSupervision, endTunnel func()
}

// Up starts a project. tapOf gives the address that a service's connections to the broker are passed to,
// and is asked with "" for a container that has gone. relayImage is any image of RabbitMQ. Remove the stack, even after an error.
func (h Host) Up(ctx context.Context, p *Project, lodging cluster.Lodging, relayImage string, tapOf func(service string) string) (*Stack, error) {
	s := &Stack{Services: map[string]*Service{}, host: h, project: p, lodging: lodging, endSupervision: func() {}, endTunnel: func() {}}
	p.tell(h.Secrets)
	for _, name := range p.Services() {
		s.Services[name] = &Service{stack: s, name: name, job: p.isJob(name), killed: map[string]bool{}}
	}
	notes, builds, err := p.findImages(ctx, lodging.Docker)
	if err != nil {
		return s, err
	}
	s.Notes = slices.Concat(notes, p.isolate(placement{lodging.Name, relayImage, lodging.BindIP.String(), lodging.Labels}))
	if builds {
		if err := s.compose(ctx, "build"); err != nil {
			return s, fmt.Errorf("%w\nstoat builds without the network; after `docker compose build` it uses that image", err)
		}
	}
	up := []string{"up", "--detach", "--no-build", "--pull", "never", "--no-recreate"}
	if err := s.compose(ctx, slices.Concat(up, []string{"--", p.broker})...); err != nil {
		return s, err
	}
	if err := s.openTunnel(ctx, tapOf); err != nil {
		return s, err
	}
	if err := s.compose(ctx, up...); err != nil {
		return s, err
	}
	s.supervise()
	return s, nil
}

// compose passes the project on standard input, because it holds the user's secrets.
func (s *Stack) compose(ctx context.Context, arguments ...string) error {
	model, err := json.Marshal(s.project.model)
	if err != nil {
		return err
	}
	line := slices.Concat(s.project.compose, []string{"--project-name", s.lodging.Name, "--project-directory", s.project.dir, "--file", "-"}, arguments)
	log, command := s.host.NewLog("compose"), exec.CommandContext(ctx, line[0], line[1:]...)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(model), log, log
	command.Env = append(os.Environ(), "DOCKER_HOST="+s.lodging.Docker.DaemonHost(), "DOCKER_CONTEXT=")
	err = s.host.run(ctx, command)
	if log.flush(); err != nil {
		return fmt.Errorf("`compose %s` failed (%w): %s", arguments[0], err, log.LastWords())
	}
	return nil
}

func (s *Stack) openTunnel(ctx context.Context, tapOf func(service string) string) error {
	err := await.Until(ctx, relayLimit, "the relay in the broker's place", func(ctx context.Context) error {
		relays, err := s.containers(ctx, s.project.broker)
		if err != nil || len(relays) == 0 {
			return errors.Join(err, errors.New("it has no container"))
		}
		var said strings.Builder
		err = s.copyLog(ctx, relays[0].ID, &said, "all")
		at := slices.IndexFunc(relays[0].Ports, func(port container.PortSummary) bool { return port.PrivatePort == tunnelPort })
		if err != nil || at < 0 || !strings.Contains(said.String(), relayReady) {
			return errors.Join(err, fmt.Errorf("it is %s, and said %.300q", relays[0].State, said.String()))
		}
		s.tunnel.relay = net.JoinHostPort(s.lodging.DialHost, fmt.Sprint(relays[0].Ports[at].PublicPort))
		return nil
	})
	if err != nil {
		return err
	}
	s.tunnel.target = func(ctx context.Context, from string) string { return tapOf(s.serviceAt(ctx, from)) }
	life, end := context.WithCancel(context.Background())
	s.tunnel.start(life)
	s.endTunnel = func() { end(); s.tunnel.running.Wait() }
	return nil
}

// serviceAt asks each time, because a container that starts again may get another's address.
// A quick one connects before Docker lists that address.
func (s *Stack) serviceAt(ctx context.Context, address string) (service string) {
	_ = await.Until(ctx, statusLimit, "a container's address", func(ctx context.Context) error {
		all, err := s.containers(ctx, "")
		for _, c := range all {
			for _, network := range c.NetworkSettings.Networks {
				if network.IPAddress.String() == address {
					service = c.Labels[serviceLabel]
					return nil
				}
			}
		}
		return errors.Join(err, errors.New("none has it"))
	})
	return service
}

// containers lists one service's, or with "" all.
func (s *Stack) containers(ctx context.Context, service string) ([]container.Summary, error) {
	filters := client.Filters{}.Add("label", projectLabel+"="+s.lodging.Name)
	if service != "" {
		filters.Add("label", serviceLabel+"="+service)
	}
	list, err := s.lodging.Docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	return list.Items, err
}

func (s *Stack) copyLog(ctx context.Context, id string, to io.Writer, tail string) error {
	about, err := s.lodging.Docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return err
	}
	log, err := s.lodging.Docker.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: tail})
	if err != nil {
		return err
	}
	defer log.Close()
	if about.Container.Config.Tty {
		_, err = io.Copy(to, log)
	} else {
		_, err = stdcopy.StdCopy(to, to, log)
	}
	return err
}

// Remove keeps each service's log, and removes the containers, volumes, networks and built images.
func (s *Stack) Remove() error {
	s.endSupervision()
	s.endTunnel()
	ctx, cancel := context.WithTimeout(context.Background(), tidyLimit)
	defer cancel()
	for name, service := range s.Services {
		service.copyLog(ctx, s.host.NewLog(name), "all")
	}
	return s.lodging.Vacate(ctx)
}
