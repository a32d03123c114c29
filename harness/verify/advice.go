package verify

import (
	"slices"

	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/verify/probe"
)

const (
	toQuorum = `declare it with "x-queue-type": "quorum"`
	knownBug = "a known bug of the broker and no fault of the files (docs/upstream.md)"
)

// adviceOnLoss names the setting that explains a loss under this trial's fault. A text names no queue, so that queues share it.
func (t *trial) adviceOnLoss(q *probe.Queue) string {
	s, declared, handling := q.Settings, q.Declared, t.System.Setting("cluster_partition_handling")
	mirrored := s.Mirrored && q.Replicas > 1
	switch {
	case t.Fault == Wipe && t.Nodes == 1:
		return "one node has one disk: run three nodes, with quorum queues"
	case q.Gone && declared.AutoDelete:
		return `the queue is deleted, with its messages, when its consumer's connection drops: set "auto_delete": false`
	case !declared.Durable && t.Fault != CutLink && (q.Gone || !mirrored):
		return `the queue is not durable, so it goes with its node: set "durable": true`
	case t.Fault == Wipe && q.Replicas == 1 && s.Type == topology.Classic:
		return "the queue has one copy, on the disk that was lost: " + toQuorum
	case t.Fault == Wipe && q.Replicas == 1:
		return "the queue has one replica, on the disk that was lost: give it three"
	case t.Fault == PowerCut && s.Type == topology.Classic:
		return "a classic queue, mirrored or not, confirms before it syncs to disk: " + toQuorum
	case t.Fault == PowerCut && s.Type == topology.Stream:
		return "a stream confirms before it syncs to disk: keep its nodes on separate power, or " + toQuorum
	case q.Gone && s.Expires != nil:
		return "the queue expired, with its messages, while it had no consumer: remove x-expires or the policy's expires"
	case q.Unbound:
		return "the way to the queue was gone, and another queue's confirm hid that: " + keepTheExchange
	case t.Fault == Partition && mirrored && handling == "pause_minority":
		return "until it pauses, a node that is cut off confirms on new channels; this is " + knownBug + ", which quorum queues do not have: " + toQuorum
	case t.Fault == Partition && mirrored:
		return "both sides of the split took messages, and one side's were thrown away: set cluster_partition_handling = pause_minority, or " + toQuorum
	case s.DeliveryLimit != nil && *s.DeliveryLimit <= 2 && len(q.DeadLetters) == 0:
		return "a consumer's lost connection used up the delivery limit: raise it, and give the queue a dead-letter exchange that leads to a queue"
	case q.Lapses && slices.ContainsFunc(q.DeadLetters, func(next *probe.Queue) bool { return next.Settings.Type != topology.Quorum }):
		return "what it gives up goes to a queue that is no quorum queue, and was lost there or on the way: make both quorum queues, and " + atLeastOnce
	case q.Lapses && !q.WaitsForTarget():
		return "dead letters are lost on the way while their next queue is away: on a quorum queue, " + atLeastOnce
	case mirrored && s.ManualSync:
		return `a mirror without the backlog took over: set "ha-sync-mode": "automatic", or ` + toQuorum
	case s.Type == topology.Classic:
		return "the broker confirmed messages that this classic queue did not keep: " + toQuorum
	default:
		return "no setting explains this, so the broker may be to blame: keep the history and the logs"
	}
}

const (
	atLeastOnce     = `set "dead-letter-strategy": "at-least-once" with "overflow": "reject-publish"`
	keepTheExchange = `set "durable": true and "auto_delete": false on the exchange`
)

func (t *trial) adviceOnReplicas(q *probe.Queue) string {
	switch {
	case t.Fault == Upgrade && q.Settings.Mirrored && t.endsMirroring:
		return "the new version has no mirroring, so the queue is left without replicas: move it to a quorum queue first (--as-quorum tries that)"
	case q.Settings.Mirrored && q.Settings.ManualSync:
		return `nothing is lost yet, but the mirror that came back lacks the backlog, and the next failure can promote it: set "ha-sync-mode": "automatic"`
	default:
		return "nothing is lost yet, but a replica did not catch up within a minute: look at the brokers' logs"
	}
}

// findings are what the probes met that loses no confirmed message.
func (t *trial) findings() (findings []report.Finding) {
	add := func(chosen func(*probe.Queue) bool, text, advice string) {
		if queues := labels(t.probes.Queues, chosen); queues != "" {
			findings = append(findings, report.Finding{Severity: "warning", Subject: queues, Text: "under " + t.Fault + ", " + text, Advice: advice})
		}
	}
	stalls := "have clients connect again when they wait too long"
	if t.Fault == Partition {
		stalls = "for quorum queues and streams this is " + knownBug + "; " + stalls
	}
	add(func(q *probe.Queue) bool { return q.Returned > 0 && !q.Gone },
		"the broker returned messages as unroutable, which without the mandatory flag it confirms and drops", "publish with mandatory, and send again what comes back")
	add(func(q *probe.Queue) bool { return q.Unbound }, "the exchange or the binding that leads to the queue was gone afterwards", keepTheExchange)
	add(func(q *probe.Queue) bool { return q.Unanswered }, "the healed cluster left a publisher without confirms", stalls)
	add(func(q *probe.Queue) bool { return q.Stranded }, "the healed cluster gave a consumer nothing more until it subscribed again", stalls)
	return findings
}
