package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// DiskAlarm raises a node's free disk limit above what it has, which blocks publishers on all nodes.
func DiskAlarm(node *cluster.Node) Fault {
	return Fault{"disk-alarm", node.Name, &alarm{
		node: node, resource: "disk", tripping: "1 bsl 60", blocked: map[string]int{},
		get: "rabbit_disk_monitor:get_disk_free_limit", set: "rabbit_disk_monitor:set_disk_free_limit",
	}}
}
