// Package brokertest gives a test or a benchmark a real broker of its own.
package brokertest

import (
	"io"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// Broker is one node of the default series, in the forms that its users take.
type Broker struct {
	// AMQP and Management carry the user's name and password.
	AMQP, Management url.URL
	Login            client.Broker
	Runtimes         *client.Runtimes
}

// Start boots a broker, which goes when the test ends.
func Start(t testing.TB) Broker {
	t.Helper()
	g := NewWithT(t)
	workshop, err := harness.Prepare(t.Context(), io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(workshop.Engine.Close()).To(Succeed()) })
	image, err := workshop.Engine.BrokerImage(t.Context(), cluster.QuorumSeries)
	g.Expect(err).NotTo(HaveOccurred())
	c, err := workshop.Engine.Boot(t.Context(), cluster.Spec{Image: image, Nodes: 1})
	g.Expect(err).NotTo(HaveOccurred())

	node, user := c.Nodes[0], url.UserPassword(c.Username, c.Password)
	address := url.URL{Scheme: "amqp", User: user, Host: node.AMQPAddr}
	uri, err := amqp.ParseURI(address.String())
	g.Expect(err).NotTo(HaveOccurred())
	return Broker{
		AMQP:       address,
		Management: url.URL{Scheme: "http", User: user, Host: node.ManagementAddr},
		Login:      client.Broker{Host: uri.Host, Port: uri.Port, Username: uri.Username, Password: uri.Password, VHost: uri.Vhost},
		Runtimes:   workshop.Runtimes,
	}
}
