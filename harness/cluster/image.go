package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// The broker series that scenarios run on unless they say otherwise.
const (
	MirroredSeries = "3.13"
	QuorumSeries   = "4.2"
)

const (
	standInRepository = "stoat-stand-in"
	holderRepository  = "stoat-holder"
)

// holderPackages are the tools that the firewall and the faults use.
const holderPackages = "nftables iproute2 e2fsprogs xfsprogs mount procps"

// Image is a Docker image that is present on the engine.
type Image struct {
	Name string
	// Digest can be given in Name's place to get the very same image.
	Digest string
	// StandIn marks an image that stoat built from a RabbitMQ release in place of the official one.
	StandIn bool
}

// source is one way to get an image.
type source struct {
	name    string
	standIn bool
	obtain  func(context.Context) error
}

// BrokerImage gets the official image of a RabbitMQ series or version, or its stand-in.
func (e *Engine) BrokerImage(ctx context.Context, version string) (Image, error) {
	sources, err := e.brokerSources(version)
	if err != nil {
		return Image{}, err
	}
	return e.firstImage(ctx, sources...)
}

// PresentBrokerImage is BrokerImage if that has nothing to fetch or build, and otherwise the zero Image.
func (e *Engine) PresentBrokerImage(ctx context.Context, version string) (Image, error) {
	sources, err := e.brokerSources(version)
	if err != nil {
		return Image{}, err
	}
	return e.presentImage(ctx, sources)
}

func (e *Engine) brokerSources(version string) ([]source, error) {
	standIn := standInRepository + ":" + version + "-" + recipeHash()
	return allowed(e.pulled("rabbitmq:"+version+"-management"),
		source{standIn, true, func(ctx context.Context) error { return e.buildStandIn(ctx, standIn, version) }})
}

// NamedImage gets an image that the user named, and never another in its place.
func (e *Engine) NamedImage(ctx context.Context, name string) (Image, error) {
	image, err := e.firstImage(ctx, e.pulled(name))
	if err == nil && image.StandIn && imagesMode() == "registry" {
		return Image{}, fmt.Errorf("%s is a stand-in, which STOAT_IMAGES=registry forbids", name)
	}
	return image, err
}

// HolderImage gets the image of the containers that own the nodes' networks.
func (e *Engine) HolderImage(ctx context.Context) (Image, error) {
	name := holderRepository + ":" + recipeHash()
	build := func(ctx context.Context) error {
		fmt.Fprintln(e.progress, "building", name)
		return e.build(ctx, name, "holder", map[string]*string{"PACKAGES": new(holderPackages)}, nil)
	}
	sources, err := allowed(source{name, false, build}, source{baseImageName(), true, e.bootstrapBase})
	if err != nil {
		return Image{}, err
	}
	return e.firstImage(ctx, sources...)
}

func imagesMode() string { return strings.ToLower(strings.TrimSpace(os.Getenv("STOAT_IMAGES"))) }

// allowed lists the sources that STOAT_IMAGES leaves, best first.
func allowed(registry, local source) ([]source, error) {
	switch imagesMode() {
	case "":
		return []source{registry, local}, nil
	case "registry":
		return []source{registry}, nil
	case "local":
		return []source{local}, nil
	default:
		return nil, fmt.Errorf("STOAT_IMAGES is %q; it must be local, registry or unset", imagesMode())
	}
}

// firstImage prefers an image that is already there, so that a second run fetches and builds nothing.
func (e *Engine) firstImage(ctx context.Context, sources ...source) (Image, error) {
	unlock, err := e.lockSetUp(ctx)
	if err != nil {
		return Image{}, err
	}
	defer unlock()
	if image, err := e.presentImage(ctx, sources); err != nil || image.Name != "" {
		return image, err
	}
	var failures []error
	for _, source := range sources {
		if len(failures) > 0 {
			fmt.Fprintf(e.progress, "%v\nusing a stand-in\n", failures[0])
		}
		if err := source.obtain(ctx); err != nil {
			failures = append(failures, fmt.Errorf("cannot get the image %s: %w", source.name, err))
			continue
		}
		return e.inspect(ctx, source)
	}
	return Image{}, errors.Join(failures...)
}

func (e *Engine) presentImage(ctx context.Context, sources []source) (Image, error) {
	for _, source := range sources {
		if image, err := e.inspect(ctx, source); !errdefs.IsNotFound(err) {
			return image, err
		}
	}
	return Image{}, nil
}

func (e *Engine) inspect(ctx context.Context, from source) (Image, error) {
	found, err := e.docker.ImageInspect(ctx, from.name)
	if err != nil {
		return Image{}, err
	}
	image := Image{Name: from.name, Digest: found.ID, StandIn: found.Config != nil && found.Config.Labels[standInLabel] != ""}
	if len(found.RepoDigests) > 0 && !from.standIn {
		image.Digest = found.RepoDigests[0]
	}
	return image, nil
}

func (e *Engine) pulled(name string) source {
	return source{name: name, obtain: func(ctx context.Context) error {
		fmt.Fprintln(e.progress, "pulling", name)
		pull, err := e.docker.ImagePull(ctx, name, client.ImagePullOptions{RegistryAuth: registryAuth(ctx, name)})
		if err != nil {
			return err
		}
		defer pull.Close()
		return pull.Wait(ctx)
	}}
}

// registryAuth is the user's `docker login` for an image's registry, if there is one.
func registryAuth(ctx context.Context, image string) string {
	_, login, err := testcontainers.DockerImageAuth(ctx, image)
	if err != nil {
		return ""
	}
	encoded, _ := authconfig.Encode(login)
	return encoded
}
