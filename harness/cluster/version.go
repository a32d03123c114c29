package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
)

// IsVersion tells a series or a release, such as "4.2" or "4.2.5", from the name of an image.
func IsVersion(text string) bool { return versionPattern.MatchString(text) }

// ImageOf is BrokerImage for a version, and otherwise NamedImage.
func (e *Engine) ImageOf(ctx context.Context, versionOrName string) (Image, error) {
	if IsVersion(versionOrName) {
		return e.BrokerImage(ctx, versionOrName)
	}
	return e.NamedImage(ctx, versionOrName)
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+(\.\d+)?$`)

// VersionOf asks an image which RabbitMQ it holds, without booting a broker.
func (e *Engine) VersionOf(ctx context.Context, image Image) (_ *semver.Version, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	probe, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		Started: true,
		Image:   image.Name, Entrypoint: []string{"sleep", "60"}, Labels: e.labels(e.run, "version-probe"),
		HostConfigModifier: func(host *container.HostConfig) { host.NetworkMode, host.Ulimits = "none", fewFiles() },
	})
	var printed string
	if err == nil {
		printed, err = e.exec(ctx, command{container: probe.GetContainerID(), arguments: []string{"rabbitmqctl", "version"}})
		err = errors.Join(err, removeContainer(ctx, e.docker, probe.GetContainerID()))
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not look like a RabbitMQ image: `rabbitmqctl version`: %w", image.Name, err)
	}
	printed = strings.TrimSpace(printed)
	version, err := semver.NewVersion(printed[strings.LastIndex(printed, "\n")+1:]) // warnings come first
	if err != nil {
		return nil, fmt.Errorf("`rabbitmqctl version` in %s printed %q: %w", image.Name, printed, err)
	}
	return version, nil
}

// fewFiles is the brokers' limit on open files. Erlang sizes its port table by it, and some engines leave it at a billion.
func fewFiles() []*container.Ulimit {
	return []*container.Ulimit{{Name: "nofile", Soft: 16384, Hard: 16384}}
}
