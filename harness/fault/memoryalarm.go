package fault

import "github.com/stoat-harness/stoat/harness/cluster"

// MemoryAlarm lowers a node's memory watermark below what it uses, which blocks publishers on all nodes.
func MemoryAlarm(node *cluster.Node) Fault {
	return Fault{"memory-alarm", node.Name, &alarm{
		node: node, resource: "memory", tripping: "{absolute, 1048576}", blocked: map[string]int{},
		get: "vm_memory_monitor:get_vm_memory_high_watermark", set: "vm_memory_monitor:set_vm_memory_high_watermark",
	}}
}
