package app

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

// printed is in the form of `compose config --format json`.
const printed = `{"name": "shop",
"networks": {"default": {"name": "shop_default"}, "corp": {"name": "corp-lan", "external": true}},
"volumes": {"data": {"name": "live-data", "driver_opts": {"o": "addr=nas.invalid"}}},
"services": {
  "mq": {"image": "rabbitmq:4", "hostname": "bunny", "networks": {"default": {"aliases": ["bunny", "amqp"]}},
    "environment": {"RABBITMQ_DEFAULT_PASS": "pa$$word", "RABBITMQ_NODE_PORT": "5673"}},
  "seed": {"image": "seed", "build": {"context": "/seed"}, "networks": {"default": null}},
  "api": {"image": "api", "container_name": "live-api", "restart": "always", "networks": {"corp": {"ipv4_address": "192.0.2.7"}},
    "extra_hosts": ["db=192.0.2.8"], "dns": ["192.0.2.9"], "logging": {"driver": "gelf", "options": {"gelf-address": "udp://logs.invalid"}},
    "ports": [{"target": 80, "published": "8080", "host_ip": "0.0.0.0", "protocol": "tcp"}, {"target": 53, "published": "53", "protocol": "udp"}],
    "depends_on": {"mq": {"condition": "service_healthy"}, "seed": {"condition": "service_completed_successfully"}}}}}`

func TestAnIsolatedProjectNamesNothingOutside(t *testing.T) {
	g, p := NewWithT(t), &Project{broker: "mq"}
	g.Expect(p.take([]byte(printed))).To(Succeed())
	user, password, vhost := p.Login()
	g.Expect([]string{user, password, vhost}).To(Equal([]string{"guest", "pa$word", "/"}))
	g.Expect([]bool{p.NeedsBroker("api"), p.NeedsBroker("seed"), p.isJob("api"), p.isJob("seed")}).To(Equal([]bool{true, false, false, true}))

	notes := p.isolate(placement{name: "run", relayImage: "broker", bindIP: "127.0.0.1", labels: map[string]string{"stoat.run": "1"}})
	g.Expect(notes).To(ContainElements(ContainSubstring("volume data"), ContainSubstring("53/udp"), ContainSubstring("extra_hosts")))
	encoded, err := json.Marshal(p.model)
	g.Expect(string(encoded), err).NotTo(MatchRegexp(`\.invalid|192\.0\.2|0\.0\.0\.0|corp-lan|live-data|external|container_name|service_healthy|rabbitmq:4`))
	var model object
	g.Expect(json.Unmarshal(encoded, &model)).To(Succeed())
	for _, kind := range []string{"services", "networks", "volumes"} {
		g.Expect(model.at(kind)).To(HaveEach(HaveKeyWithValue("labels", HaveKey("stoat.run"))))
	}
	g.Expect([]object{model.at("networks").at("corp"), model.at("networks").at("default")}).To(HaveEach(HaveKeyWithValue("internal", true)))
	g.Expect(model.at("services").at("seed")).To(And(HaveKeyWithValue("image", "stoat-built-run:seed"), HaveKeyWithValue("build", HaveKeyWithValue("labels", HaveKey("stoat.run")))))
	g.Expect(model.at("services").at("api")).To(HaveKeyWithValue("image", "api"))
	relay := model.at("services").at("mq")
	g.Expect(relay.at("networks").at("default").list("aliases")).To(ConsistOf("bunny", "amqp"))
	g.Expect(relay.list("entrypoint")).To(ContainElements("5673", "29001:api:80"))
	g.Expect(relay.list("ports")).To(And(HaveLen(2), HaveEach(HaveKeyWithValue("host_ip", "127.0.0.1"))))
}

func TestAProjectThatCannotBeKeptInIsRefused(t *testing.T) {
	for service, cause := range map[string]string{
		`{"network_mode": "host"}`: "network_mode: host", `{"privileged": true}`: "privileged", `{"network_mode": "service:mq"}`: "network_mode: service:mq",
		`{"volumes": [{"source": "/var/run/docker.sock"}]}`: "the Docker socket",
	} {
		err := (&Project{broker: "mq"}).take([]byte(`{"services": {"mq": {}, "api": ` + service + `}}`))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
	NewWithT(t).Expect((&Project{broker: "qm"}).take([]byte(printed))).To(MatchError(ContainSubstring("mq")))
}

func TestEveryImageThatABuildReadsIsFound(t *testing.T) {
	const dockerfile = "\ufeffARG BASE=\"debian\"\r\nARG TAG=1\r\nfrom --platform=linux golang:${TAG} as Build\r\n" +
		"RUN --mount=type=bind,from=tools,target=/t \\\r\n  make\r\nFROM $BASE\r\nCOPY --from=build /a /a\r\nCOPY --from=0 /b /b\r\nFROM scratch\r\n"
	NewWithT(t).Expect(baseImages(dockerfile, object{"TAG": "2"})).To(Equal([]string{"golang:2", "tools", "debian"}))
}
