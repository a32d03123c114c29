//go:build docker

package cluster

import (
	"io"
	"testing"

	"github.com/moby/moby/client"
	. "github.com/onsi/gomega"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

func connected(t *testing.T) (*Engine, Image) {
	t.Helper()
	g := NewWithT(t)
	engine, err := Connect(t.Context(), t.TempDir(), io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(engine.Close()).To(Succeed()) })
	image, err := engine.BrokerImage(t.Context(), QuorumSeries)
	g.Expect(err).NotTo(HaveOccurred())
	return engine, image
}

func TestDockerABrokerCannotCallOut(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	engine, image := connected(t)
	c, err := engine.Boot(ctx, Spec{Image: image, Nodes: 1})
	g.Expect(err).NotTo(HaveOccurred())
	node := c.Nodes[0]

	const listen = `{ok, _} = gen_tcp:listen(7000, [{backlog, 100}]), io:format("listening~n"), timer:sleep(infinity).`
	listener, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		Started: true,
		Image:   image.Name, Labels: c.labels(), Entrypoint: []string{"erl", "-noshell", "-eval", listen},
		Networks: []string{c.name}, NetworkAliases: map[string][]string{c.name: {"listener"}}, WaitingFor: wait.ForLog("listening"),
	})
	g.Expect(err).NotTo(HaveOccurred())
	address, err := listener.ContainerIP(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	reaches := func() (reached map[string]bool) {
		g.Expect(node.Eval(ctx, &reached, `#{
			address => element(1, gen_tcp:connect(binary_to_list(hd(Args)), 7000, [], 2000)) =:= ok,
			name => element(1, inet:getaddr("listener", inet, 2000)) =:= ok}`, address)).To(Succeed())
		return reached
	}

	g.Expect(reaches()).To(Equal(map[string]bool{"address": false, "name": false}))
	_, err = node.Shell(ctx, "nft delete table inet stoat")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(reaches()).To(Equal(map[string]bool{"address": true, "name": true}), "without the firewall the probe must get through")

	holder, err := engine.docker.ContainerInspect(ctx, node.holder, client.ContainerInspectOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(holder.Container.NetworkSettings.Ports).To(HaveEach(ConsistOf(HaveField("HostIP.String()", "127.0.0.1"))))
	g.Expect(node.OnDisk(ctx, "true")).Error().To(MatchError(ErrSharedDisk))
}

func TestDockerABrokerThatDoesNotBootSaysWhy(t *testing.T) {
	engine, image := connected(t)
	_, err := engine.Boot(t.Context(), Spec{Image: image, Nodes: 1, Conf: "no_such_setting = 1"})
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("rabbit to boot"), ContainSubstring("no_such_setting"))))
}
