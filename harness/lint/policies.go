package lint

import (
	"maps"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/topology"
)

func isMirroringKey(key string) bool { return strings.HasPrefix(key, "ha-") }

func mirrors(p topology.Policy) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.Definition)), isMirroringKey)
}

// isPolicyKey covers 3.13, 4.2 and the plugins that ship with them.
func isPolicyKey(key string) bool {
	switch key {
	case "message-ttl", "expires", "max-length", "max-length-bytes", "overflow", "consumer-timeout", "delivery-limit",
		"dead-letter-exchange", "dead-letter-routing-key", "dead-letter-strategy", "alternate-exchange",
		"max-in-memory-length", "max-in-memory-bytes", "queue-mode", "queue-version", "queue-leader-locator", "queue-master-locator",
		"target-group-size", "initial-cluster-size", "max-age", "stream-max-segment-size-bytes", "stream-filter-size-bytes",
		"ha-mode", "ha-params", "ha-sync-mode", "ha-sync-batch-size", "ha-promote-on-failure", "ha-promote-on-shutdown",
		"federation-upstream", "federation-upstream-set", "federation-upstream-pattern", "shards-per-node", "routing-key":
		return true
	default:
		return false
	}
}

func (r *review) checkPolicies() {
	for _, p := range slices.Concat(r.Policies, r.OperatorPolicies()) {
		policy := name{p.Vhost, p.Name}
		if err := p.CheckPattern(); err != nil {
			r.add(p.Place, Finding{Rule: InvalidPolicy, Fix: `write a regular expression, such as ".*" for every name`},
				"the pattern of policy %v cannot be compiled: %q", policy, err)
		}
		if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Definition)), isPolicyKey); len(unknown) > 0 {
			r.add(p.Place, Finding{Rule: InvalidPolicy, Fix: "policy keys have no x- prefix, and a queue's type and priority can only be arguments"},
				"RabbitMQ 3.13 and 4.2 refuse policy %v, which has the unknown keys %s", policy, list(unknown))
		}
		if mirrors(p) {
			r.checkMirroring(p, policy)
		}
	}
}

func (r *review) checkMirroring(p topology.Policy, policy name) {
	r.add(p.Place, Finding{Rule: MirroringRemoved, Control: controlPowerCut, Fix: "move the queues to x-queue-type quorum, and drop the ha- keys before upgrading"},
		"policy %v mirrors classic queues: 4.x refuses it and leaves them unreplicated, and on 3.x they confirm before they sync to disk", policy)
	manual := p.Definition.Text("ha-mode") != "" && p.Definition.Text("ha-sync-mode") != "automatic"
	if manual {
		r.add(p.Place, Finding{Rule: ManualMirrorSync, Control: controlManualSync, Fix: `set "ha-sync-mode": "automatic"`},
			"policy %v syncs mirrors by hand, which is the default: one that joins or comes back lacks the backlog", policy)
	}
	if manual && p.Definition.Text("ha-promote-on-failure") != "when-synced" || p.Definition.Text("ha-promote-on-shutdown") == "always" {
		r.add(p.Place, Finding{Rule: UnsyncedPromotion, Control: controlPromotion, Fix: `set "ha-promote-on-failure" and "ha-promote-on-shutdown" to "when-synced"`},
			"policy %v lets a mirror without the backlog become the leader", policy)
	}
}
