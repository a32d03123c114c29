package rabbitconf

import "strings"

// Known reports whether RabbitMQ 3.13 or 4.2, or a plugin that ships with them, could know a key.
// The broker does not boot with a key that it does not know. Of a group of keys only the group's
// name is checked.
func Known(key string) bool {
	group, rest, dotted := strings.Cut(key, ".")
	second, _, _ := strings.Cut(rest, ".")
	switch group {
	case "shovel": // shovels and upstreams themselves cannot be declared in this file
		return second == "local" || second == "operating_mode" || second == "topology"
	case "federation":
		return second == "exchanges" || second == "queues"
	case "cluster_partition_handling":
		return !dotted || second == "pause_if_all_down"
	case "loopback_users":
		return true
	case "listeners", "num_acceptors", "tcp_listen_options", "ssl_options", "socket_writer", "distribution", "erlang",
		"auth_backends", "auth_mechanisms", "auth_cache", "auth_http", "auth_ldap", "auth_oauth2", "http_dispatch",
		"credential_validator", "credentials_obfuscation", "trust_store",
		"default_permissions", "default_user_tags", "default_users", "default_limits", "default_policies", "definitions",
		"cluster_formation", "cluster_tags", "node_tags", "metadata_store", "aws",
		"classic_queue", "quorum_queue", "raft", "queue_types", "exchange_types", "message_interceptors",
		"vm_memory_high_watermark", "disk_free_limit", "runtime_parameters", "deprecated_features",
		"log", "sysmon_handler", "product", "tracing", "event_exchange", "management", "management_agent", "prometheus",
		"amqp1_0", "mqtt", "stomp", "stream", "web_mqtt", "web_stomp":
		return true
	case "default_user", "default_pass", "default_vhost", "default_queue_type", "load_definitions", "password_hashing_module",
		"anonymous_login_user", "anonymous_login_pass", "reverse_dns_lookups", "proxy_protocol",
		"ssl_allow_poodle_attack", "ssl_cert_login_from", "ssl_cert_login_san_index", "ssl_cert_login_san_type",
		"heartbeat", "handshake_timeout", "ssl_handshake_timeout", "consumer_timeout", "frame_max", "initial_frame_max", "max_message_size",
		"connection_max", "ranch_connection_max", "channel_max", "channel_max_per_node", "consumer_max_per_channel",
		"session_max_per_connection", "link_max_per_session", "vhost_max", "cluster_queue_limit", "cluster_exchange_limit",
		"cluster_name", "cluster_keepalive_interval", "net_ticktime", "prevent_startup_if_node_was_reset", "vhost_restart_strategy",
		"mnesia_table_loading_retry_limit", "mnesia_table_loading_retry_timeout", "message_store_shutdown_timeout",
		"queue_leader_locator", "queue_master_locator", "queue_index_embed_msgs_below",
		"mirroring_sync_batch_size", "mirroring_sync_max_throughput",
		"vm_memory_calculation_strategy", "vm_memory_high_watermark_paging_ratio", "memory_monitor_interval",
		"total_memory_available_override_value", "background_gc_enabled", "background_gc_target_interval",
		"collect_statistics", "collect_statistics_interval", "default_worker_pool_size", "delegate_count", "hipe_compile", "motd_file":
		return !dotted
	default:
		return false
	}
}
