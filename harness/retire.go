package harness

import (
	"context"
	"net/http"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"
)

// Retire drains a queue that nobody publishes to any more, and deletes it with its shovel and policy.
func (r *Run) Retire(q *Queue) {
	ginkgo.GinkgoHelper()
	if len(r.faults) == 0 {
		q.rules.Replicas = 1 // it is gone before any heal, so it has nothing to resynchronise
	}
	r.drain([]*Queue{q})
	remove := func(what string, call func(*rabbithole.Client) (*http.Response, error)) {
		r.do("deleting "+what, func(ctx context.Context) error { return q.home.Manage(ctx, "deleting "+what, call) })
	}
	if len(q.rules.ForwardsTo) > 0 {
		remove("the shovel of "+q.name, func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteShovel(r.vhost, q.name) })
	}
	remove(q.name, func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteQueue(r.vhost, q.name) })
	if q.policyName != "" {
		remove("the policy "+q.policyName, func(api *rabbithole.Client) (*http.Response, error) { return api.DeletePolicy(r.vhost, q.policyName) })
	}
	r.plan.remove(q.name, q.policyName)
	r.step("retired " + q.name)
}
