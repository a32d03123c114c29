package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
)

const (
	runLabel     = "stoat.run"
	clusterLabel = "stoat.cluster"
	// homeLabel names the machine and cache folder whose locks tell whether the run is alive.
	homeLabel = "stoat.home"

	sweepLimit = time.Minute
)

// thing is a container, a volume, a network, or an image that was built for a lodging.
type thing struct {
	labels map[string]string
	remove func() error
}

type lister func(context.Context, client.APIClient, client.Filters) ([]thing, error)

// listers are in the order in which Docker lets things go.
func listers() []lister { return []lister{listContainers, listVolumes, listNetworks, listImages} }

// sweep removes the things with a label, except those of the spared clusters, and says whether there were any.
// It goes round again while Docker refuses, as it does for a volume whose container is still dying.
func sweep(ctx context.Context, docker client.APIClient, label, value string, spared ...string) (found bool, err error) {
	labelled := client.Filters{}.Add("label", label+"="+value)
	err = await.Until(ctx, sweepLimit, "Docker to remove "+label+" "+value, func(ctx context.Context) error {
		for _, list := range listers() {
			things, err := list(ctx, docker, labelled)
			if client.IsErrConnectionFailed(err) {
				return await.Hopeless(err) // the next run sweeps after an engine that died
			} else if err != nil {
				return err
			}
			var group errgroup.Group
			for _, thing := range things {
				if !slices.Contains(spared, thing.labels[clusterLabel]) {
					found = true
					group.Go(func() error { return unlessGone(thing.remove()) })
				}
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func listContainers(ctx context.Context, docker client.APIClient, filters client.Filters) (things []thing, err error) {
	list, err := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	for _, item := range list.Items {
		things = append(things, thing{item.Labels, func() error { return removeContainer(ctx, docker, item.ID) }})
	}
	return things, err
}

func listVolumes(ctx context.Context, docker client.APIClient, filters client.Filters) (things []thing, err error) {
	list, err := docker.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	for _, item := range list.Items {
		things = append(things, thing{item.Labels, func() error { return errorOf(docker.VolumeRemove(ctx, item.Name, client.VolumeRemoveOptions{})) }})
	}
	return things, err
}

func listNetworks(ctx context.Context, docker client.APIClient, filters client.Filters) (things []thing, err error) {
	list, err := docker.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
	for _, item := range list.Items {
		things = append(things, thing{item.Labels, func() error { return errorOf(docker.NetworkRemove(ctx, item.ID, client.NetworkRemoveOptions{})) }})
	}
	return things, err
}

// listImages goes by tag, so that an image lives on under a name that the user has given it.
func listImages(ctx context.Context, docker client.APIClient, filters client.Filters) (things []thing, err error) {
	list, err := docker.ImageList(ctx, client.ImageListOptions{Filters: filters})
	for _, item := range list.Items {
		for _, tag := range item.RepoTags {
			if strings.HasPrefix(tag, BuiltPrefix) {
				things = append(things, thing{item.Labels, func() error {
					return errorOf(docker.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true}))
				}})
			}
		}
	}
	return things, err
}

// removeContainer also removes the anonymous volumes that an image declares, which carry no label.
func removeContainer(ctx context.Context, docker client.APIClient, id string) error {
	return errorOf(docker.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}))
}

func unlessGone(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// errorOf drops the empty result that most Docker calls return.
func errorOf[Result any](_ Result, err error) error { return err }
