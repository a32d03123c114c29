//go:build docker

package app_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/moby/moby/client"
	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/cluster"
)

// The caller tells the broker its password. The greeter is built, and answers on a published port.
const project = `
services:
  mq: {image: absent, container_name: bunny}
  caller:
    image: %[1]s
    command: [bash, -c, 'echo "with $$DB_PASSWORD"; exec 3<>/dev/tcp/bunny/5672; echo "$$DB_PASSWORD" >&3; cat <&3']
    environment: {DB_PASSWORD: "hunter$$2"}
    volumes: [data:/data]
  greeter:
    build: {context: ., args: {BASE: "%[1]s"}}
    command: [perl, -MIO::Socket::INET, -e, '$$l = IO::Socket::INET->new(LocalPort => 80, Listen => 5); while ($$c = $$l->accept) { print $$c "hello"; close $$c }']
    ports: ["%[2]d:80"]
volumes: {data: }
`

func TestDockerAStackReachesOnlyStoatAndLeavesNothing(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	cache, err := harness.CacheDir()
	b.Expect(err).NotTo(HaveOccurred())
	engine, err := cluster.Connect(ctx, cache, io.Discard)
	b.Expect(err).NotTo(HaveOccurred())
	defer engine.Close()
	base, err := engine.HolderImage(ctx)
	b.Expect(err).NotTo(HaveOccurred())
	broker, err := engine.BrokerImage(ctx, cluster.QuorumSeries)
	b.Expect(err).NotTo(HaveOccurred())
	file, port := filepath.Join(t.TempDir(), "compose.yaml"), freePort(b)
	b.Expect(os.WriteFile(file, fmt.Appendf([]byte("name: stack-test"), project, base.Name, port), 0o600)).To(Succeed())
	b.Expect(os.WriteFile(filepath.Join(filepath.Dir(file), "Dockerfile"), []byte("ARG BASE\nFROM $BASE\n"), 0o600)).To(Succeed())
	loaded, err := app.LoadProject(ctx, file, "mq")
	b.Expect(err).NotTo(HaveOccurred())
	tap, err := net.Listen("tcp", "127.0.0.1:0")
	b.Expect(err).NotTo(HaveOccurred())
	defer tap.Close()

	lodging, callers := engine.Lodge(), make(chan string, 10)
	stack, err := b.Up(ctx, loaded, lodging, broker.Name, func(service string) string { callers <- service; return tap.Addr().String() })
	b.Expect(err).NotTo(HaveOccurred())
	for _, end := range []func(net.Conn) error{net.Conn.Close, func(net.Conn) error { return stack.Services["caller"].Kill(ctx) }, net.Conn.Close} {
		b.Eventually(callers).Should(Receive(Equal("caller")))
		conn, err := tap.Accept()
		b.Expect(err).NotTo(HaveOccurred())
		b.Expect(bufio.NewReader(conn).ReadString('\n')).To(Equal("hunter$2\n"))
		b.Expect(stack.Services["caller"].Status().Exits).To(BeNumerically("<=", 1), "a kill is not counted")
		b.Expect(end(conn)).To(Succeed())
	}
	b.Eventually(func() ([]byte, error) {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		return io.ReadAll(conn)
	}).Should(BeEquivalentTo("hello"))

	network, err := lodging.Docker.NetworkInspect(ctx, lodging.Name+"_default", client.NetworkInspectOptions{})
	b.Expect(network.Network, err).To(HaveField("Internal", true))
	b.Expect(net.InterfaceAddrs()).NotTo(ContainElement(WithTransform(net.Addr.String, HavePrefix(network.Network.IPAM.Config[0].Gateway.String()+"/"))), "this machine is not on it")

	b.Expect(stack.Remove()).To(Succeed())
	b.Expect(string(b.log.Contents())).To(And(ContainSubstring("with [secret]"), Not(ContainSubstring("hunter"))))
	ours := client.Filters{}.Add("label", "com.docker.compose.project="+lodging.Name)
	b.Expect(lodging.Docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})).To(HaveField("Items", BeEmpty()))
	b.Expect(lodging.Docker.NetworkList(ctx, client.NetworkListOptions{Filters: ours})).To(HaveField("Items", BeEmpty()))
	built := client.Filters{}.Add("label", "stoat.cluster="+lodging.Name)
	b.Expect(lodging.Docker.ImageList(ctx, client.ImageListOptions{All: true, Filters: built})).To(HaveField("Items", BeEmpty()))
	b.Expect(lodging.Docker.VolumeList(ctx, client.VolumeListOptions{Filters: ours})).To(HaveField("Items", BeEmpty()))
}
