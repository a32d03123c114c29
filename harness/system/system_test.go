package system_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/topology"
)

const samples = "../../testdata/systems/"

func load(t *testing.T, definitions, conf string) (*system.System, error) {
	t.Helper()
	write := func(name, content string) string {
		if content == "" {
			return ""
		}
		path := filepath.Join(t.TempDir(), name)
		NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		return path
	}
	return system.Load(system.Files{Definitions: write("definitions.json", definitions), Conf: write("rabbitmq.conf", conf)})
}

func text(t *testing.T, value any) string {
	encoded, err := json.Marshal(value)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

func TestNoHostReachesTheBrokerAndNoSecretTheReader(t *testing.T) {
	g := NewWithT(t)
	for _, files := range []system.Files{
		{Definitions: samples + "shop.definitions.json", Conf: samples + "shop.rabbitmq.conf"},
		{Definitions: samples + "legacy.definitions.json"},
	} {
		s, err := system.Load(files)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(text(t, s.Definitions)).NotTo(ContainSubstring(".invalid"))
		g.Expect(text(t, []any{s.Conf, s.Notes, s.Findings})).NotTo(ContainSubstring("canary"))
	}
}

func TestEachChangeIsNamed(t *testing.T) {
	g := NewWithT(t)
	s, err := system.Load(system.Files{Definitions: samples + "shop.definitions.json", Conf: samples + "shop.rabbitmq.conf"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Conf).To(ConsistOf(HavePrefix("cluster_partition_handling"), HavePrefix("consumer_timeout")))
	for _, name := range []string{"to-warehouse", "listeners.ssl.default", "ssl_options.keyfile", "cluster_formation.dns.hostname", "log.file", "auth_ldap.servers.1"} {
		g.Expect(strings.Join(s.Notes, "\n")).To(ContainSubstring(name))
	}
	g.Expect(s.Definitions.Users).To(ConsistOf(HaveField("Name", "shop"), HaveField("Name", "audit"),
		And(HaveField("Name", "operator"), HaveField("Password", HaveValue(Equal("canary-default"))))))
	g.Expect(s.Passwords()).To(ContainElement("canary-default"))
}

func TestTheSeriesFollowsTheExport(t *testing.T) {
	const mirroring = `"policies":[{"vhost":"/","name":"ha","pattern":"","definition":{"ha-mode":"all"}}]`
	for content, want := range map[string]string{
		`"rabbit_version":"3.0.4"`: "3.13", `"rabbit_version":"4.0.5"`: "4.1", `"rabbit_version":"4.1.2"`: "4.1",
		`"rabbit_version":"4.3.0"`: "4.3", `"rabbit_version":"4.x/y"`: "4.2", `"users":[]`: "4.2", mirroring: "3.13",
	} {
		s, err := load(t, `{"queues":[],`+content+`}`, "")
		NewWithT(t).Expect(s, err).To(HaveField("Series", want), content)
	}
}

func TestDefectsAreNamedWithTheirPlace(t *testing.T) {
	for _, c := range []struct{ definitions, conf, want string }{
		{`{"bindings":[{"source":"amq.direct","vhost":"/","destination":"q","destination_type":"queue"}]}`, "", `definitions.json:1:14: exchange "amq.direct" routes to queue "q"`},
		{`{"policies":[{"vhost":"/","name":"p","pattern":"","definition":{"x-queue-type":"quorum"}}]}`, "", `unknown keys "x-queue-type"`},
		{`{"users":[{"name":"u","password_hash":"canary!"}]}`, "", `definitions.json:1:11: the password_hash of user "u"`},
		{`{"queues":[`, "", "definitions.json"},
		{"", "heartbeat = 5\ncluster.name = canary", "rabbitmq.conf:2: RabbitMQ 3.13 and 4.2 have no setting cluster.name"},
		{"", "cluster_partition_handling = $(STOAT_TEST_UNSET)", "STOAT_TEST_UNSET"},
	} {
		_, err := load(t, c.definitions, c.conf)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(c.want), Not(ContainSubstring("canary")))))
	}
}

func TestVariablesComeFromTheEnvironment(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("STOAT_TEST_MODE", "autoheal")
	s, err := load(t, "", "cluster_partition_handling = $(STOAT_TEST_MODE)\nheartbeat = $(STOAT_TEST_UNSET)\nlog.dir = $(STOAT_TEST_UNSET)")
	g.Expect(s, err).To(HaveField("Conf", ConsistOf(ContainSubstring("autoheal"))))
	g.Expect(s.Notes).To(ContainElement(HaveSuffix("since $(STOAT_TEST_UNSET) is not set: heartbeat")))
}

func TestANameInAKeyDoesNotDecideItsFate(t *testing.T) {
	s, err := load(t, "", "default_policies.operator.lossless.delivery_limit = 5")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(s.Definitions.OperatorPolicies()).To(ConsistOf(HaveField("Name", "lossless")))
}

func TestWhatTheBrokerDeclaredForItselfIsLeftOut(t *testing.T) {
	g := NewWithT(t)
	s, err := load(t, `{"queues":[{"name":"q","vhost":"/"},{"name":"amq.gen-1","vhost":"/"},{"name":"federation: a","vhost":"/","arguments":{"x-internal-purpose":"federation"}}],
		"policies":[{"vhost":"/","name":"f","pattern":"","definition":{"federation-upstream-set":"all"}}],
		"bindings":[{"source":"amq.rabbitmq.event","vhost":"/","destination":"q","destination_type":"queue"},
		            {"source":"amq.topic","vhost":"/","destination":"amq.gen-1","destination_type":"queue"},
		            {"source":"amq.topic","vhost":"/","destination":"q","destination_type":"queue"}]}`, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Definitions.Queues).To(ConsistOf(HaveField("Name", "q")))
	g.Expect(s.Definitions.Bindings).To(ConsistOf(And(HaveField("Source", "amq.topic"), HaveField("Destination", "q"))))
	g.Expect(s.Plugins).To(ConsistOf("rabbitmq_federation"))
	g.Expect(s.Definitions.Users).To(ConsistOf(HaveField("Name", "guest")))
}

func settings(t *testing.T, s *system.System, queue string) topology.Settings {
	found, err := topology.NewModel(s.Definitions).Settings("/", queue, s.Broker(s.Series, 3))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return found
}

func TestDefaultPoliciesReachTheModel(t *testing.T) {
	s, err := load(t, `{"queues":[{"name":"q","vhost":"/","durable":true}]}`,
		"default_policies.operator.a.vhost_pattern = ^/\ndefault_policies.operator.a.classic_queues.ha_mode = exactly\ndefault_policies.operator.a.classic_queues.ha_params = 2")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(settings(t, s, "q").Replicas).To(Equal(2))
}

func TestAsQuorumConvertsOnlyTheMirroredQueues(t *testing.T) {
	g := NewWithT(t)
	s, err := system.Load(system.Files{Definitions: samples + "legacy.definitions.json", AsQuorum: true})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(settings(t, s, "jobs").Type).To(Equal(topology.Quorum))
	g.Expect(settings(t, s, "reports")).To(And(HaveField("Type", topology.Quorum), HaveField("MaxLength", HaveValue(BeEquivalentTo(10)))))
	g.Expect(settings(t, s, "scratch").Type).To(Equal(topology.Classic))
	g.Expect(text(t, s.Definitions)).NotTo(ContainSubstring("ha-mode"))

	_, err = system.Load(system.Files{Definitions: samples + "shop.definitions.json", AsQuorum: true})
	g.Expect(err).To(MatchError(ContainSubstring("no policy mirrors")))
}
