package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Own starts on a team's own configuration and plugins, by default on the series that its export names.
// Then Declare takes one of its virtual hosts, or Install all of them under their own names.
func Own(own *system.System) Setup {
	return func(s *setup) {
		s.version, s.defaultType = own.Series, own.Broker(own.Series, s.Nodes).DefaultQueueType
		Conf(append(slices.Clone(own.Conf), "loopback_users = none")...)(s)
		Plugins(own.Plugins...)(s)
	}
}

// Files reads a team's definitions and rabbitmq.conf for Own. Either path may be empty.
func Files(definitions, conf string) *system.System {
	ginkgo.GinkgoHelper()
	own, err := system.Load(system.Files{Definitions: definitions, Conf: conf})
	if err != nil {
		ginkgo.Fail(err.Error())
	}
	return own
}

// Install loads whole definitions beside the scenario's virtual host, with their own virtual hosts, users
// and permissions. They must be those of a system.System, which dial no host. stoat's own user may use them too.
func (r *Run) Install(ctx context.Context, definitions topology.Definitions) error {
	if r.suite.pool.Lent(r.cluster) {
		return errors.New("definitions are not installed over those of the cluster that is up")
	}
	definitions.Vhosts = definitions.AllVhosts()
	definitions.Permissions = slices.Clone(definitions.Permissions)
	for _, vhost := range definitions.Vhosts {
		definitions.Permissions = append(definitions.Permissions, topology.Permission{User: r.cluster.Username, Vhost: vhost.Name, Configure: ".*", Write: ".*", Read: ".*"})
		if vhost.Name == topology.DefaultVhost && !r.installed {
			r.installed = true
			ginkgo.DeferCleanup(r.uninstall)
		}
	}
	return Import(ctx, r.cluster.Nodes[0], definitions)
}

// uninstall removes what the pool leaves of a cluster: the users, and all in the default virtual host.
func (r *Run) uninstall() {
	if !r.finished {
		return // the cluster is not used again
	}
	bounded(func(ctx context.Context) {
		const removeUsers = `[ok = rabbit_auth_backend_internal:delete_user(User, <<"stoat">>) || Info <- rabbit_auth_backend_internal:list_users(), {user, User} <- Info, User =/= hd(Args)]`
		err := r.cluster.Nodes[0].Eval(ctx, nil, removeUsers, r.cluster.Username)
		if err == nil {
			err = r.cluster.Manage(ctx, "emptying /", func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteVhost(topology.DefaultVhost) })
		}
		if err != nil || r.cluster.AddVHost(ctx, topology.DefaultVhost) != nil {
			r.cluster.Spoil()
		}
	})
}

// Cluster is the scenario's cluster, for a program that brings clients of its own.
func (r *Run) Cluster() *cluster.Cluster { return r.cluster }

// Record adds an event of such a client to the history. It may be called from any goroutine.
func (r *Run) Record(event history.Event) {
	if r.history.Record(event); event.Type == history.Confirm {
		r.tally.change(func() { r.tally.confirms++ })
	}
}

// Log is a file beside the history.
func (r *Run) Log(name string) io.Writer { return r.folder.log(name) }

// Do runs one step of such a program. An error ends the scenario as inconclusive.
func (r *Run) Do(what string, step func(context.Context) error) {
	ginkgo.GinkgoHelper()
	r.do(what, step)
}

// Register adds scenarios that are known only at run time, in order, under one label. Call it before RunSuite.
// Each ends as if in Expect(…).To(Uphold()).
func Register(group, label string, names []string, scenario func(ctx context.Context, name string) Record) {
	ginkgo.Describe(group, ginkgo.Label(label), ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		for _, name := range names {
			ginkgo.It(name, func(ctx ginkgo.SpecContext) {
				matcher := Uphold()
				if held, err := matcher.Match(scenario(ctx, name)); err != nil {
					ginkgo.Fail(err.Error())
				} else if !held {
					ginkgo.Fail(matcher.FailureMessage(nil))
				}
			})
		}
	})
}

// GiveUp ends a registered scenario that cannot begin, as inconclusive.
func GiveUp(format string, args ...any) {
	ginkgo.GinkgoHelper()
	ginkgo.Fail(fmt.Sprintf(format, args...))
}
