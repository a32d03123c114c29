package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
)

const (
	// edgeNetwork is the relay's alone. Docker publishes no port of a container that has only internal networks.
	edgeNetwork = "stoat-edge"
	// noResolver is the container's own loopback, so only the names of services resolve.
	noResolver = "127.0.0.1"
)

// placement is how a project is fitted into one run.
type placement struct {
	name, relayImage, bindIP string
	labels                   map[string]string
}

// isolate rewrites the project so that it shares no name, volume or network with a copy that the
// user runs, and reaches nothing outside. It returns what the user should know of that.
func (p *Project) isolate(at placement) (notes []string) {
	p.model["name"] = at.name
	networks, volumes, services := p.model.make("networks"), p.model.make("volumes"), p.model.at("services")
	for name := range volumes {
		if volume := volumes.at(name); volume["external"] != nil || volume["driver_opts"] != nil {
			notes = append(notes, fmt.Sprintf("the volume %s is replaced by an empty one", name))
		}
		volumes[name] = map[string]any{"labels": at.labels}
	}
	relay := p.newRelay(at)
	for name := range networks {
		// Without an address on the bridge, this machine is out of reach too.
		networks[name] = map[string]any{"internal": true, "labels": at.labels, "driver_opts": map[string]any{"com.docker.network.bridge.inhibit_ipv4": "true"}}
		relay.join(name, p.original.at("networks").at(name).list("aliases"))
	}
	for _, name := range services.keys() {
		service := services.at(name)
		notes = append(notes, relay.takePorts(name, service)...)
		if service["extra_hosts"] != nil || service["external_links"] != nil {
			notes = append(notes, fmt.Sprintf("the extra_hosts and external_links of %s are left out", name))
		}
		if dependency := service.at("depends_on").at(p.broker); dependency != nil {
			dependency["condition"] = "service_started"
		}
		if build := service.at("build"); build != nil {
			// A name that runs shared would pass to the latest build, and leave the one before it without any.
			service["image"] = cluster.BuiltPrefix + at.name + ":" + name
			build.label(at.labels)
		}
		confine(service, at.labels)
	}
	networks[edgeNetwork] = map[string]any{"labels": at.labels}
	services[p.broker] = relay.service()
	return append(notes, fmt.Sprintf("the tap stands in for the service %s, whose own settings and ports are not used; no container reaches anything outside the project", p.broker))
}

func confine(service object, labels map[string]string) {
	for name := range service.at("networks") {
		attachment := service.at("networks").make(name)
		attachment.drop("ipv4_address", "ipv6_address", "link_local_ips", "driver_opts")
		if fixed := service["container_name"]; fixed != nil {
			attachment["aliases"] = append(attachment.list("aliases"), fixed)
		}
	}
	service.drop("container_name", "extra_hosts", "external_links", "dns", "dns_search", "ports", "profiles", "pull_policy")
	service.at("deploy").drop("restart_policy")
	if service["network_mode"] == nil {
		service["dns"] = []string{noResolver}
	}
	// Another logging driver may send to a host. Docker's own restarts back off for up to a minute.
	service["logging"], service["restart"] = map[string]any{"driver": "json-file", "options": map[string]any{"max-size": "64m"}}, "no"
	service.label(labels)
}

func (o object) label(labels map[string]string) {
	for name, value := range labels {
		o.make("labels")[name] = value
	}
}

// isJob is true of a service that is meant to end.
func (p *Project) isJob(name string) bool {
	services := p.model.at("services")
	restart := services.at(name).text("restart")
	return restart == "no" || strings.HasPrefix(restart, "on-failure") || slices.ContainsFunc(services.keys(), func(other string) bool {
		return services.at(other).at("depends_on").at(name).text("condition") == "service_completed_successfully"
	})
}

// relay is the container that has the broker's names on every network, and every published port.
type relay struct {
	placement
	aliases  []any
	networks map[string]any
	ports    []any
	// arguments are the ports for relay.erl: the tunnel's, the broker's, and then PORT:SERVICE:PORT for each that is passed on.
	arguments []string
}

func (p *Project) newRelay(at placement) *relay {
	r := &relay{placement: at, networks: map[string]any{edgeNetwork: nil}}
	// A client that tries TLS is told so by the tap.
	r.arguments = slices.Compact([]string{fmt.Sprint(tunnelPort), "5671", cmp.Or(p.original.at("environment").text("RABBITMQ_NODE_PORT"), "5672")})
	r.publish(tunnelPort, nil)
	for _, key := range []string{"hostname", "container_name"} {
		if name := p.original[key]; name != nil && !slices.Contains(r.aliases, name) {
			r.aliases = append(r.aliases, name)
		}
	}
	return r
}

func (r *relay) join(network string, aliases []any) {
	attachment := map[string]any{}
	for _, alias := range slices.Concat(r.aliases, aliases) {
		if known := object(attachment).list("aliases"); !slices.Contains(known, alias) {
			attachment["aliases"] = append(known, alias)
		}
	}
	r.networks[network] = attachment
}

func (r *relay) publish(inner int, outer any) {
	port := map[string]any{"target": inner, "host_ip": r.bindIP, "published": outer}
	maps.DeleteFunc(port, func(_ string, value any) bool { return value == nil })
	r.ports = append(r.ports, port)
}

func (r *relay) takePorts(name string, service object) (notes []string) {
	for _, item := range service.list("ports") {
		fields, _ := item.(map[string]any)
		port := object(fields)
		if port.text("protocol") != "tcp" || port["published"] == nil {
			notes = append(notes, fmt.Sprintf("the port %s/%s of %s is not published: only TCP ports with a fixed number are", port.text("target"), port.text("protocol"), name))
			continue
		}
		inner := tunnelPort + len(r.ports)
		r.publish(inner, port["published"])
		r.arguments = append(r.arguments, fmt.Sprintf("%d:%s:%s", inner, name, port.text("target")))
	}
	return notes
}

// service runs in the broker's image, which is there already and has Erlang on any host.
func (r *relay) service() map[string]any {
	return map[string]any{
		"image": r.relayImage, "labels": r.labels, "networks": r.networks, "ports": r.ports, "dns": []string{noResolver},
		// Docker may not answer at all for a service that is down.
		"dns_opt": []string{"timeout:1", "attempts:1"},
		"user":    "65534", "cap_drop": []string{"ALL"}, "healthcheck": map[string]any{"disable": true}, "logging": map[string]any{"driver": "json-file"},
		"entrypoint": slices.Concat([]string{"erl", "+S", "1", "+sbwt", "none", "-noinput", "-eval", strings.ReplaceAll(relayCode, "$", "$$"), "-extra"}, r.arguments),
	}
}
