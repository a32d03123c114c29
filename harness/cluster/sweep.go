package cluster

import (
	"context"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/await"
)

const (
	runLabel     = "stoat.run"
	clusterLabel = "stoat.cluster"

	sweepLimit = time.Minute
)

// sweep removes the containers, volumes and networks with a label, and says whether there were any.
// It goes round again while Docker refuses, as it does for a volume whose container is still dying.
func sweep(ctx context.Context, docker client.APIClient, label, value string) (found bool, err error) {
	labelled := client.Filters{}.Add("label", label+"="+value)
	err = await.Until(ctx, sweepLimit, "Docker to remove "+label+" "+value, func(ctx context.Context) error {
		for _, list := range []func(context.Context, client.APIClient, client.Filters) ([]removal, error){
			listContainers, listVolumes, listNetworks,
		} {
			removals, err := list(ctx, docker, labelled)
			if err != nil {
				return err
			}
			found = found || len(removals) > 0
			var group errgroup.Group
			for _, remove := range removals {
				group.Go(func() error { return unlessGone(remove()) })
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

type removal func() error

func listContainers(ctx context.Context, docker client.APIClient, filters client.Filters) (removals []removal, err error) {
	list, err := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	for _, item := range list.Items {
		removals = append(removals, func() error { return removeContainer(ctx, docker, item.ID) })
	}
	return removals, err
}

func listVolumes(ctx context.Context, docker client.APIClient, filters client.Filters) (removals []removal, err error) {
	list, err := docker.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	for _, item := range list.Items {
		removals = append(removals, func() error { return errorOf(docker.VolumeRemove(ctx, item.Name, client.VolumeRemoveOptions{})) })
	}
	return removals, err
}

func listNetworks(ctx context.Context, docker client.APIClient, filters client.Filters) (removals []removal, err error) {
	list, err := docker.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
	for _, item := range list.Items {
		removals = append(removals, func() error { return errorOf(docker.NetworkRemove(ctx, item.ID, client.NetworkRemoveOptions{})) })
	}
	return removals, err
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
