package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"
)

const shovelRuns = `% whether a shovel has both its connections
[VHost, Name] = Args,
[] =/= [Shovel || Shovel <- rabbit_shovel_status:status(), element(1, Shovel) =:= {VHost, Name}, is_tuple(element(3, Shovel)), element(1, element(3, Shovel)) =:= running]`

// ShovelOption changes a shovel before it is declared.
type ShovelOption func(*rabbithole.ShovelDefinition)

// WithoutAcks makes a shovel take messages with no acknowledgements. It is unsafe.
func WithoutAcks(shovel *rabbithole.ShovelDefinition) { shovel.AckMode = "no-ack" }

// Shovel moves every message from one queue to another, acknowledging each after its confirm. It
// runs on the first queue's broker, and needs Plugins("rabbitmq_shovel").
func (r *Run) Shovel(from, to *Queue, options ...ShovelOption) {
	ginkgo.GinkgoHelper()
	from.rules.ForwardsTo = []string{to.name}
	here := rabbithole.URISet{"amqp:///" + url.PathEscape(r.vhost)}
	definition := rabbithole.ShovelDefinition{
		SourceURI: here, SourceQueue: from.name, DestinationURI: here, DestinationQueue: to.name, AckMode: "on-confirm", ReconnectDelay: 1,
	}
	if r.setup.Separate && to.home != from.home {
		definition.DestinationURI = rabbithole.URISet{r.uri(net.JoinHostPort(to.home.IP, "5672"), r.vhost)}
	}
	for _, option := range options {
		option(&definition)
	}
	r.do("declaring a shovel", func(ctx context.Context) error {
		err := from.home.Manage(ctx, "declaring a shovel", func(api *rabbithole.Client) (*http.Response, error) {
			return api.DeclareShovel(r.vhost, from.name, definition)
		})
		if err != nil { // a refusal quotes the URI
			return errors.New(strings.ReplaceAll(err.Error(), r.cluster.Password, "[password]"))
		}
		return nil
	})
	if r.setup.Separate {
		r.Await("the shovel to connect", func(ctx context.Context) error {
			var runs bool
			if err := from.home.Eval(ctx, &runs, shovelRuns, r.vhost, from.name); err != nil || runs {
				return err
			}
			return fmt.Errorf("it does not run on %s", from.home)
		})
	}
}
