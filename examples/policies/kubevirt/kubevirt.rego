# METADATA
# description: A node waits while one of its virtual machines must migrate and cannot, so that no drain sticks.
package noderoll.node

# Only the planner is denied. A migration that a drain has started holds nothing.
deny contains reason if {
	input.asker == "planner"

	some machine in _kubevirt_pinned
	machine.status.nodeName == input.node.name
	reason := sprintf("Virtual machine %s/%s must migrate, and cannot. This node starts when it can, or is stopped.", [
		machine.metadata.namespace,
		machine.metadata.name,
	])
}

_kubevirt_pinned := [machine |
	some machine in data.cluster["kubevirt.io"].VirtualMachineInstance
	machine.spec.evictionStrategy == "LiveMigrate"
	machine.status.phase == "Running"

	some condition in machine.status.conditions
	condition.status == "False"
	condition.type == "LiveMigratable"
]
