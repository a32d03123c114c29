package lint

import (
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/rabbitconf"
	"github.com/stoat-harness/stoat/harness/topology"
)

const (
	partitionKey = "cluster_partition_handling"
	partitionFix = "set " + partitionKey + " = pause_minority, on three nodes or more (a 4.x cluster on Khepri ignores this key)"
)

// Configuration lints a rabbitmq.conf whose variables have been expanded. path is only shown.
func Configuration(path string, file rabbitconf.File) []Finding {
	f := &findings{path: path}
	lastLine := map[string]int{}
	for _, s := range file.Settings {
		lastLine[s.Key] = s.Line
	}
	for _, s := range file.Settings {
		place := topology.Place{Line: s.Line}
		if !rabbitconf.Known(s.Key) {
			f.add(place, Finding{Rule: UnknownKey, Fix: "remove it, or correct its spelling"},
				"RabbitMQ 3.13 and 4.2 have no setting %s, and do not boot with one that they do not know", s.Key)
		}
		switch last := lastLine[s.Key]; {
		case s.Empty:
			f.add(place, Finding{Rule: InvalidValue, Fix: "give it a value, or remove the line"}, "%s has no value, which is a syntax error to the broker", s.Key)
		case last != s.Line:
			f.add(place, Finding{Rule: RepeatedKey, Fix: "keep one of them"}, "%s is set again on line %d, and only that counts", s.Key, last)
		default:
			f.checkSetting(place, s)
		}
	}
	for _, include := range file.Includes {
		f.add(topology.Place{Line: include.Line}, Finding{Rule: Unchecked, Fix: "lint the included files too, then ignore this rule"}, "stoat does not follow an include")
	}
	clustered := slices.IndexFunc(file.Settings, func(s rabbitconf.Setting) bool { return strings.HasPrefix(s.Key, "cluster_formation.") })
	if clustered >= 0 && lastLine[partitionKey] == 0 {
		f.add(topology.Place{Line: file.Settings[clustered].Line}, Finding{Rule: UnsafePartitionHandling, Control: controlSplitBrain, Fix: partitionFix},
			"this is a cluster with the default partition handling, ignore: both sides of a split take messages, and one side's are lost when they rejoin")
	}
	return f.sorted()
}

// choices is the values of a setting that the rules read, or nil for any other setting.
func choices(key string) []string {
	switch {
	case key == partitionKey:
		return []string{"pause_minority", "pause_if_all_down", "autoheal", "ignore"}
	case key == "default_queue_type":
		return []string{"quorum", "stream", "classic", "rabbit_quorum_queue", "rabbit_stream_queue", "rabbit_classic_queue"}
	case strings.HasPrefix(key, "loopback_users."):
		return []string{"true", "false"}
	case strings.HasSuffix(key, ".classic_queues.ha_sync_mode"):
		return []string{"automatic", "manual"}
	default:
		return nil
	}
}

func (f *findings) checkSetting(place topology.Place, s rabbitconf.Setting) {
	allowed, groupSize := choices(s.Key), s.Key == "quorum_queue.initial_cluster_size"
	switch {
	case len(s.Unset) > 0 && (allowed != nil || groupSize):
		f.add(place, Finding{Rule: Unchecked, Fix: "set it in stoat's environment"}, "%s depends on the variable %s, which is not set", s.Key, list(s.Unset))
	case allowed != nil && !slices.Contains(allowed, s.Value):
		f.add(place, Finding{Rule: InvalidValue, Fix: "use one of " + strings.Join(allowed, ", ")},
			"%s has a value that it does not take (letter case counts, and so do double quotes)", s.Key)
	case s.Key == partitionKey && (s.Value == "autoheal" || s.Value == "ignore"):
		f.add(place, Finding{Rule: UnsafePartitionHandling, Control: controlSplitBrain, Fix: partitionFix},
			"under %s both sides of a split take messages for classic queues, and one side's are lost when they rejoin", s.Value)
	case groupSize && s.Value == "1":
		f.add(place, Finding{Rule: UnreplicatedQueue, Control: controlUnreplicated, Fix: "set it to 3"}, "%s gives each new quorum queue one copy", s.Key)
	case strings.HasSuffix(s.Key, ".classic_queues.ha_sync_mode") && s.Value == "manual":
		f.add(place, Finding{Rule: ManualMirrorSync, Control: controlManualSync, Fix: "set it to automatic"}, "%s leaves a mirror that joins without the backlog", s.Key)
	case strings.HasSuffix(s.Key, ".classic_queues.ha_mode"):
		f.add(place, Finding{Rule: MirroringRemoved, Fix: "set default_queue_type = quorum in its place"}, "%s mirrors classic queues, which 4.x cannot do", s.Key)
	}
}

// DefaultQueueType is the type that a configuration gives to a queue that names none, or "".
func DefaultQueueType(file rabbitconf.File) topology.QueueType {
	setting, _ := file.Lookup("default_queue_type")
	if !slices.Contains(choices(setting.Key), setting.Value) {
		return ""
	}
	return topology.QueueType(strings.TrimSuffix(strings.TrimPrefix(setting.Value, "rabbit_"), "_queue"))
}
