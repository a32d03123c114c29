package system

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/lint"
	"github.com/stoat-harness/stoat/harness/rabbitconf"
)

// The fates of a setting, beside those that replacement names.
const (
	kept    = "kept"
	adopted = "loaded as definitions"
)

// fate says what becomes of a key. Only those that are known to hold no host, path or secret are kept.
func fate(key string) string {
	group, _, _ := strings.Cut(key, ".")
	switch {
	// These come first, since the names of users and policies are part of their keys.
	case slices.Contains([]string{"default_user", "default_pass", "default_vhost", "default_permissions", "default_user_tags", "default_users", "default_policies"}, group):
		return adopted
	case strings.HasSuffix(key, "_dir"):
		return "replaced, as paths"
	case strings.Contains(key, "ssl") || group == "trust_store":
		return "replaced, as TLS settings"
	}
	switch group {
	case "cluster_partition_handling", "default_queue_type", "classic_queue", "quorum_queue", "raft", "metadata_store",
		"queue_types", "exchange_types", "deprecated_features", "message_interceptors", "password_hashing_module",
		"heartbeat", "consumer_timeout", "frame_max", "max_message_size", "cluster_keepalive_interval",
		"mirroring_sync_batch_size", "mirroring_sync_max_throughput", "queue_index_embed_msgs_below",
		"vhost_restart_strategy", "message_store_shutdown_timeout", "mnesia_table_loading_retry_limit", "mnesia_table_loading_retry_timeout":
		return kept
	case "listeners", "num_acceptors", "tcp_listen_options", "distribution", "proxy_protocol", "management", "prometheus":
		return "replaced, as listeners and their settings"
	case "cluster_formation", "cluster_name", "aws":
		return "replaced, as peer discovery"
	case "log":
		return "replaced, as log settings"
	case "load_definitions", "definitions":
		return "replaced by --definitions"
	case "auth_mechanisms", "auth_backends", "auth_cache", "auth_http", "auth_ldap", "auth_oauth2", "loopback_users":
		return "replaced by logins with a password"
	case "net_ticktime", "queue_leader_locator", "queue_master_locator":
		return "replaced, so that each fault meets every leader and is noticed within seconds"
	default:
		return "left out, as limits of the machine or settings that stoat does not try"
	}
}

func (s *System) readConf(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if s.conf, err = rabbitconf.Parse(file); err == nil {
		s.conf, err = s.conf.Expand(os.LookupEnv)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.Findings = lint.Configuration(path, s.conf)
	// A value that is replaced need not be right, and a file that is included is only noted.
	var heeded rabbitconf.File
	for _, setting := range s.conf.Settings {
		if setting.Empty || !rabbitconf.Known(setting.Key) || slices.Contains([]string{kept, adopted}, fate(setting.Key)) {
			heeded.Settings = append(heeded.Settings, setting)
		}
	}
	if err := Defects(path+" cannot be tried as it is written", lint.Configuration(path, heeded), lint.UnknownKey, lint.InvalidValue, lint.Unchecked); err != nil {
		return err
	}
	for _, include := range s.conf.Includes {
		s.note("%s:%d: the include is not followed, so its settings are not tried", path, include.Line)
	}
	s.sortSettings(path)
	return nil
}

// sortSettings keeps some settings, and notes the keys of all by their fate.
func (s *System) sortSettings(path string) {
	keys, last := map[string][]string{}, map[string]rabbitconf.Setting{}
	for _, setting := range s.conf.Settings {
		last[setting.Key] = setting
	}
	s.conf.Settings = nil
	names, named := cluster.NodeNames(), 0
	for _, key := range slices.Sorted(maps.Keys(last)) {
		setting, outcome := last[key], fate(key)
		switch {
		case (outcome == kept || outcome == adopted) && len(setting.Unset) > 0:
			outcome = fmt.Sprintf("left out, since $(%s) is not set", setting.Unset[0])
		case strings.HasPrefix(key, "cluster_partition_handling.pause_if_all_down.nodes."):
			// The first node is the one that is cut off, so the list begins with the last.
			setting.Value, outcome = cluster.ErlangName(names[len(names)-1-named%len(names)]), "pointed at stoat's nodes"
			named++
			fallthrough
		case outcome == kept:
			s.Conf = append(s.Conf, setting.Text())
			fallthrough
		case outcome == adopted:
			s.conf.Settings = append(s.conf.Settings, setting)
		}
		keys[outcome] = append(keys[outcome], key)
	}
	for _, outcome := range slices.Sorted(maps.Keys(keys)) {
		s.note("%s: %s: %s", path, outcome, strings.Join(keys[outcome], ", "))
	}
}
