package lint

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/stoat-harness/stoat/harness/topology"
)

func (r *review) checkParameters() {
	upstreams, anyUpstream := map[name]bool{}, map[string]bool{}
	for _, p := range r.Parameters {
		switch p.Component {
		case "shovel":
			r.checkAckMode(p, UnsafeShovel)
			r.checkShovel(p)
		case "federation-upstream":
			r.checkAckMode(p, UnsafeFederation)
			upstreams[name{p.Vhost, p.Name}], anyUpstream[p.Vhost] = true, true
		}
	}
	for _, p := range r.Policies {
		one := p.Definition.Text("federation-upstream")
		if one != "" && !upstreams[name{p.Vhost, one}] || p.Definition.Text("federation-upstream-set") != "" && !anyUpstream[p.Vhost] {
			r.add(p.Place, Finding{Rule: UnsafeFederation, Fix: "add the federation-upstream parameter, or remove the policy"},
				"policy %v federates from an upstream that is not declared, so nothing arrives", name{p.Vhost, p.Name})
		}
	}
}

func (r *review) checkAckMode(p topology.Parameter, rule Rule) {
	if mode := p.Fields().Text("ack-mode"); mode == "no-ack" || mode == "on-publish" {
		r.add(p.Place, Finding{Rule: rule, Control: controlShovel, Fix: `set "ack-mode": "on-confirm"`},
			"%s %v has ack-mode %s: it gives up a message before the far side has it", p.Component, name{p.Vhost, p.Name}, mode)
	}
}

func (r *review) checkShovel(p topology.Parameter) {
	fields, shovel := p.Fields(), name{p.Vhost, p.Name}
	if _, fromExchange := fields["src-exchange"]; fromExchange && fields.Text("src-queue") == "" {
		r.add(p.Place, Finding{Rule: UnsafeShovel, Fix: `bind a replicated queue to the exchange, and name it in "src-queue"`},
			"shovel %v reads an exchange through a temporary queue: all that is published while it is disconnected is lost", shovel)
	}
	if delay := fields.Int("reconnect-delay"); delay != nil && *delay == 0 {
		r.add(p.Place, Finding{Rule: UnsafeShovel, Fix: `set "reconnect-delay" to a few seconds`}, "shovel %v stops for good at its first failure", shovel)
	}
	if vhost, local := localVhost(fields["dest-uri"]); local && !r.hasExchange(vhost, fields.Text("dest-exchange")) {
		r.add(p.Place, Finding{Rule: UnsafeShovel, Fix: "declare that exchange"},
			"shovel %v publishes to exchange %v, which does not exist", shovel, name{vhost, fields.Text("dest-exchange")})
	}
}

// localVhost reads a shovel's URI, or the first of a list. One without a host means the broker itself.
func localVhost(value any) (vhost string, local bool) {
	if all, ok := value.([]any); ok && len(all) > 0 {
		value = all[0]
	}
	text, _ := value.(string)
	uri, err := url.Parse(text)
	if err != nil || uri.Scheme == "" || uri.Host != "" {
		return "", false
	}
	return cmp.Or(strings.TrimPrefix(uri.Path, "/"), topology.DefaultVhost), true
}
