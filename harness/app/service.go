package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"
)

const statusLimit = 5 * time.Second

// Service is the containers of one Compose service.
type Service struct {
	stack    *Stack
	name     string
	job      bool
	finished atomic.Bool

	mu     sync.Mutex
	status Status
	killed map[string]bool
}

// supervise starts containers that have ended. One that will not start is tried at the next look.
func (s *Stack) supervise() {
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause(ctx, restartDelay) {
			all, _ := s.containers(ctx, "")
			for _, c := range all {
				if service := s.Services[c.Labels[serviceLabel]]; service != nil && c.State == container.StateExited {
					// A start that is abandoned half way would go on after the stack has stopped.
					service.revive(context.WithoutCancel(ctx), c.ID)
				}
			}
		}
	})
	s.endSupervision = func() { stop(); watching.Wait() }
}

func (s *Service) revive(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	docker := s.stack.lodging.Docker
	if s.Finished() {
		return
	}
	about, err := docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return
	}
	code := about.Container.State.ExitCode
	if s.job && code == 0 && !s.killed[id] {
		s.finished.Store(true)
		return
	}
	if !s.killed[id] {
		s.status.count(fmt.Sprint("exit status ", code), code != 0)
	}
	delete(s.killed, id)
	if _, err := docker.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		s.status.LastExit = s.stack.host.Secrets.Hide(err.Error())
	}
}

// Kill sends SIGKILL to the service's containers. They are then started again.
func (s *Service) Kill(ctx context.Context) error { return s.end(ctx, 0) }

// Restart is Kill with SIGTERM and some grace first.
func (s *Service) Restart(ctx context.Context) error { return s.end(ctx, stopGrace) }

func (s *Service) end(ctx context.Context, grace time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, err := s.stack.containers(ctx, s.name)
	for _, c := range all {
		if err == nil && c.State == container.StateRunning {
			s.killed[c.ID] = true
			err = s.stack.end(ctx, c.ID, grace)
		}
	}
	return err
}

func (s *Stack) end(ctx context.Context, id string, grace time.Duration) (err error) {
	if grace > 0 {
		_, err = s.lodging.Docker.ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: new(int(grace.Seconds()))})
	} else if _, err = s.lodging.Docker.ContainerKill(ctx, id, client.ContainerKillOptions{}); errdefs.IsConflict(err) {
		return nil // it has just ended by itself
	}
	return err
}

// Finished is true of a job that has succeeded.
func (s *Service) Finished() bool { return s.finished.Load() }

// Status is how it has fared. It asks Docker for the last words.
func (s *Service) Status() Status {
	ctx, cancel := context.WithTimeout(context.Background(), statusLimit)
	defer cancel()
	log := newLog(io.Discard, s.stack.host.Secrets)
	s.copyLog(ctx, log, fmt.Sprint(lastLines))
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.LastWords = log.LastWords()
	return status
}

func (s *Service) copyLog(ctx context.Context, log *Log, tail string) {
	all, err := s.stack.containers(ctx, s.name)
	for _, c := range all {
		if err == nil {
			err = s.stack.copyLog(ctx, c.ID, log, tail)
			log.flush()
		}
	}
	if err != nil {
		log.say("the log cannot be read: %v", err)
	}
}

// Stop ends every service for good: SIGTERM, and soon SIGKILL. The relay stays, to pass on their last frames.
func (s *Stack) Stop(ctx context.Context) error {
	s.endSupervision()
	all, err := s.containers(ctx, "")
	var stopping errgroup.Group
	for _, c := range all {
		if s.Services[c.Labels[serviceLabel]] != nil {
			stopping.Go(func() error { return s.end(ctx, c.ID, stopGrace) })
		}
	}
	return errors.Join(err, stopping.Wait())
}
