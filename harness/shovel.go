package harness

import (
	"context"
	"net/http"
	"net/url"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"
)

// Shovel moves every message from one queue to another, acknowledging each after its confirm.
// It needs Plugins("rabbitmq_shovel").
func (r *Run) Shovel(from, to *Queue) {
	ginkgo.GinkgoHelper()
	from.rules.ForwardsTo = []string{to.name}
	here := rabbithole.URISet{"amqp:///" + url.PathEscape(r.vhost)}
	definition := rabbithole.ShovelDefinition{
		SourceURI: here, SourceQueue: from.name, DestinationURI: here, DestinationQueue: to.name, AckMode: "on-confirm", ReconnectDelay: 1,
	}
	r.do("declaring a shovel", func(ctx context.Context) error {
		return from.home.Manage(ctx, "declaring a shovel", func(api *rabbithole.Client) (*http.Response, error) {
			return api.DeclareShovel(r.vhost, from.name, definition)
		})
	})
}
