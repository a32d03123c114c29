package cluster

import (
	"context"
	"net/http"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
)

// AddVHost creates a virtual host in which the cluster's user may do anything.
func (c *Cluster) AddVHost(ctx context.Context, name string) error {
	// The management API answers once the virtual host runs on every node, and grants its creator full access.
	return Each(ctx, c.OnePerBroker(), func(n *Node, ctx context.Context) error {
		return n.Manage(ctx, "creating the virtual host "+name, func(api *rabbithole.Client) (*http.Response, error) {
			return api.PutVhost(name, rabbithole.VhostSettings{})
		})
	})
}

// OnePerBroker is the nodes on which to make a change so that all have it.
func (c *Cluster) OnePerBroker() []*Node {
	if c.Spec.Separate {
		return c.Nodes
	}
	return c.Nodes[:1]
}

func (c *Cluster) deleteVHosts(ctx context.Context, spared []string) error {
	return Each(ctx, c.OnePerBroker(), func(n *Node, ctx context.Context) error {
		return n.Eval(ctx, nil, `[ok = rabbit_vhost:delete(VHost, <<"stoat">>) || VHost <- rabbit_vhost:list_names(), not lists:member(VHost, hd(Args))]`, spared)
	})
}
