package lint_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/growth"
	"github.com/stoat-harness/stoat/harness/lint"
	"github.com/stoat-harness/stoat/harness/topology"
)

type args = topology.Arguments

func write(t testing.TB, name string, content any) string {
	data, isText := content.(string)
	if !isText {
		encoded, _ := json.MarshalIndent(content, "", " ")
		data = string(encoded)
	}
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(data), 0o600)).To(Succeed())
	return path
}

func run(t testing.TB, paths ...string) []lint.Finding {
	findings, err := lint.Files(paths, func(name string) (string, bool) { return "autoheal", name == "MODE" })
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return findings
}

func expectRules(t *testing.T, findings []lint.Finding, want string) {
	t.Helper()
	var rules []string
	for _, f := range findings {
		rules = append(rules, string(f.Rule))
		if f.Fix == "" || strings.HasSuffix(f.Where, ":0") || strings.Contains(f.Message+f.Fix, "s3cret") || strings.Contains(f.Message, "%!") {
			t.Errorf("malformed finding: %+v", f)
		}
	}
	NewWithT(t).Expect(rules).To(ConsistOf(strings.Fields(want)), "%+v", findings)
}

// safe has no finding. Each case adds one defect to it.
func safe() *topology.Builder {
	return topology.In("/").Exchange("in", topology.Topic).Exchange("dlx", topology.Direct).
		Queue("parked", topology.Quorum, args{"x-delivery-limit": -1}).Bind("dlx", "parked", "dead").
		Queue("work", topology.Quorum, deadLetter("dlx", "dead")).Bind("in", "work", "job.#")
}

func deadLetter(exchange string, key ...string) args {
	if len(key) == 0 {
		return args{"x-dead-letter-exchange": exchange}
	}
	return args{"x-dead-letter-exchange": exchange, "x-dead-letter-routing-key": key[0]}
}

func shovel(fields args) *topology.Builder {
	value := args{"src-uri": "amqp://", "src-queue": "work", "dest-uri": "amqp://user:s3cret@far.invalid"}
	maps.Copy(value, fields)
	return safe().Parameter("shovel", "s", value)
}

func TestAnOperatorPolicyThatMirrorsMeansVersion3(t *testing.T) {
	mirror := args{"pattern": "", "definition": args{"ha-mode": "all", "ha-sync-mode": "automatic"}}
	definitions := topology.In("/").Queue("q", topology.Classic).Parameter(topology.OperatorPolicy, "ha", mirror).Definitions()
	expectRules(t, run(t, write(t, "definitions.json", definitions)), "mirroring-removed")
}

func TestDefinitionRules(t *testing.T) {
	const quorum, classic = topology.Quorum, topology.Classic
	parks, ttl := deadLetter("dlx", "dead"), args{"x-message-ttl": 1000}
	mirrored := func(definition args) *topology.Builder {
		return safe().Queue("q", classic).Policy("ha", "", definition)
	}
	for name, c := range map[string]struct {
		topology *topology.Builder
		rules    string
	}{
		"safe":                {safe(), ""},
		"classic":             {safe().Queue("q", classic), "unreplicated-queue"},
		"one member":          {safe().Queue("q", quorum, parks, args{"x-quorum-initial-group-size": 1}), "unreplicated-queue"},
		"expires":             {safe().Queue("q", quorum, parks, args{"x-expires": 5}), "self-deleting-queue"},
		"priority":            {safe().Queue("q", quorum, parks, args{"x-max-priority": 5}), "invalid-argument"},
		"quoted number":       {safe().Queue("q", quorum, parks, args{"x-message-ttl": "5"}), "invalid-argument"},
		"typed exchange":      {safe().Exchange("e", topology.Topic, args{"x-queue-type": "quorum"}), "invalid-argument"},
		"automatic mirror":    {mirrored(args{"ha-mode": "all", "ha-sync-mode": "automatic"}), "mirroring-removed"},
		"default mirror":      {mirrored(args{"ha-mode": "all"}), "mirroring-removed manual-mirror-sync unsynced-promotion"},
		"outranked mirror":    {mirrored(args{"ha-mode": "all", "ha-sync-mode": "automatic"}).Policy("ttl", "^q$", args{"message-ttl": 1}), "mirroring-removed unreplicated-queue"},
		"policy key":          {safe().Policy("p", "none", args{"x-queue-type": "quorum"}), "invalid-policy"},
		"policy pattern":      {topology.In("/").Queue("q", quorum).Policy("p", "*", args{"max-length": 1}), "invalid-policy unchecked"},
		"no queue":            {safe().Bind("in", "gone", ""), "dangling-binding"},
		"no exchange":         {safe().Bind("gone", "work", ""), "dangling-binding"},
		"default exchange":    {safe().Bind("", "work", "work"), "dangling-binding"},
		"no alternate":        {safe().Exchange("e", topology.Topic, args{"alternate-exchange": "gone"}), "missing-alternate-exchange"},
		"default limit":       {safe().Queue("q", quorum), "delivery-limit-drops"},
		"no dead-letter":      {safe().Queue("q", quorum, deadLetter("gone")), "missing-dead-letter-target delivery-limit-drops"},
		"wrong key":           {safe().Queue("q", quorum, deadLetter("dlx", "typo")), "missing-dead-letter-target delivery-limit-drops"},
		"kept key unbound":    {safe().Queue("q", quorum, deadLetter("dlx")).Bind("in", "q", "a"), "missing-dead-letter-target delivery-limit-drops"},
		"kept key unknown":    {safe().Queue("q", quorum, deadLetter("dlx")).Bind("in", "q", "*"), ""},
		"headers unknown":     {safe().Queue("q", quorum, deadLetter("amq.match", "k")).Bind("amq.match", "parked", "", args{"h": 1}), ""},
		"at most once":        {safe().Queue("q", quorum, parks, args{"x-dead-letter-strategy": "at-least-once"}), "unsafe-dead-lettering"},
		"exchange circle":     {safe().BindExchange("in", "amq.fanout", "#").BindExchange("amq.fanout", "in", ""), "routing-loop"},
		"circle of two keys":  {safe().BindExchange("in", "dlx", "a").BindExchange("dlx", "in", "b"), ""},
		"expiry circle":       {safe().Queue("q", quorum, ttl, deadLetter("in")).Bind("in", "q", "later.*"), "routing-loop"},
		"delay":               {safe().Queue("q", quorum, ttl, deadLetter("in", "job.now")).Bind("in", "q", "later.*"), ""},
		"retry":               {safe().Queue("wait", quorum, ttl, deadLetter("", "q")).Queue("q", quorum, deadLetter("", "wait")), "retry-loop"},
		"retry by header":     {safe().Queue("q", quorum, deadLetter("amq.match")).Bind("amq.match", "q", "", args{"h": 1}), "retry-loop"},
		"safe shovel":         {shovel(nil), ""},
		"shovel without acks": {shovel(args{"ack-mode": "no-ack"}), "unsafe-shovel"},
		"shovel of exchange":  {shovel(args{"src-queue": "", "src-exchange": "in"}), "unsafe-shovel"},
		"shovel gives up":     {shovel(args{"reconnect-delay": 0}), "unsafe-shovel"},
		"shovel to nowhere":   {shovel(args{"dest-uri": "amqp:///%2F", "dest-exchange": "gone"}), "unsafe-shovel"},
		"shovel circle":       {shovel(args{"dest-uri": "amqp://", "dest-exchange": "in"}), "routing-loop"},
		"no upstream":         {safe().Policy("p", "in", args{"federation-upstream-set": "all"}), "unsafe-federation"},
		"hasty upstream":      {safe().Parameter("federation-upstream", "u", args{"uri": "amqp://u:s3cret@far.invalid", "ack-mode": "on-publish"}), "unsafe-federation"},
	} {
		t.Run(name, func(t *testing.T) { expectRules(t, run(t, write(t, "d.json", c.topology.Definitions())), c.rules) })
	}
}

func TestAFindingPointsAtItsEntry(t *testing.T) {
	path := write(t, "export", "\ufeff"+`{"exchanges": [{"vhost": "v", "name": "e", "type": "topic", "durable": false}],
 "policies": [{"vhost": "v", "name": "a", "definition": {}}, {"vhost": "v", "name": "b", "definition": {}}],
 "queues": [{"vhost": "v", "name": "q", "durable": false, "auto_delete": true}]}`)
	findings := run(t, path)
	expectRules(t, findings, "transient-exchange missing-vhost transient-queue self-deleting-queue tied-policies unreplicated-queue")
	NewWithT(t).Expect(findings).To(ContainElement(And(HaveField("Where", path+":3:13"), HaveField("Control", "transient messages are lost over a restart"))))
}

func TestConfigurationRules(t *testing.T) {
	for text, rules := range map[string]string{
		"cluster_partition_handling = pause_minority\ndefault_pass = $(UNSET)":              "",
		"cluster_partition_handling = ignore # s3cret":                                      "unsafe-partition-handling",
		"cluster_partition_handling = $(MODE)":                                              "unsafe-partition-handling",
		"cluster_partition_handling = $(UNSET)":                                             "unchecked",
		"cluster_partition_handling = s3cret":                                               "invalid-value",
		"cluster_partition_handling = autoheal\ncluster_partition_handling= pause_minority": "repeated-key",
		"cluster_formation.peer_discovery_backend = dns":                                    "unsafe-partition-handling",
		"cluster.name = s3cret\nheartbeat.x = 1\nshovel.s.uri = s3cret":                     "unknown-key unknown-key unknown-key",
		"default_pass =\nloopback_users.app = s3cret":                                       "invalid-value invalid-value",
		"quorum_queue.initial_cluster_size = 1\ninclude more.conf":                          "unreplicated-queue unchecked",
		"default_policies.operator.a.classic_queues.ha_mode = all":                          "mirroring-removed",
		"default_policies.operator.a.classic_queues.ha_sync_mode = manual":                  "manual-mirror-sync",
	} {
		expectRules(t, run(t, write(t, "rabbitmq.conf", text)), rules)
	}
}

func TestTheConfiguredQueueTypeHoldsForDefinitions(t *testing.T) {
	definitions := write(t, "d.json", `{"queues": [{"name": "q"}]}`)
	expectRules(t, run(t, definitions), "unreplicated-queue")
	expectRules(t, run(t, definitions, write(t, "r.conf", "default_queue_type = quorum")), "delivery-limit-drops")
}

func TestAnEmptyFileIsNotClean(t *testing.T) {
	NewWithT(t).Expect(lint.Files([]string{write(t, "r.conf", "\r\n")}, nil)).Error().To(MatchError(HaveSuffix("r.conf: the file is empty")))
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/lint.md")
	for _, rule := range lint.Rules() {
		NewWithT(t).Expect(string(manual), err).To(ContainSubstring("`" + string(rule) + "`"))
	}
}

// BenchmarkGrowth lints 1,000 and 10,000 queues, each with a policy, three bindings and a retry loop.
func BenchmarkGrowth(b *testing.B) {
	file := func(queues int) string {
		t := safe().Queue("wait", topology.Quorum, deadLetter(""), args{"x-message-ttl": 1}).Bind("amq.fanout", "wait", "")
		for i := range queues {
			q := fmt.Sprint("service.", i)
			t.Queue(q, topology.Quorum, deadLetter("amq.fanout", q)).Policy(q, fmt.Sprintf(`^service\.%d$`, i), args{"max-length": 9}).
				Bind("in", q, q+".#").Bind("dlx", q, q).Bind("amq.match", q, "", args{"to": q})
		}
		return write(b, "d.json", t.Definitions())
	}
	growth.Report(b, func(times int) func() {
		path := file(1000 * times)
		return func() { run(b, path) }
	})
}
