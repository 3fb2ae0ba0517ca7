package noderoll.kubevirt_test

import data.noderoll.node

_pinned := {
	"metadata": {"namespace": "vms", "name": "erp"},
	"spec": {"evictionStrategy": "LiveMigrate"},
	"status": {"phase": "Running", "nodeName": "worker-1", "conditions": [{"type": "LiveMigratable", "status": "False"}]},
}

_denials(asker, change) := reasons if {
	machine := object.union(_pinned, change)
	reasons := node.deny with input as {"asker": asker, "node": {"name": "worker-1"}}
		with data.cluster as {"kubevirt.io": {"VirtualMachineInstance": [machine]}}
}

test_a_machine_that_cannot_migrate_holds_its_node if {
	some reason in _denials("planner", {})
	reason == "Virtual machine vms/erp must migrate, and cannot. This node starts when it can, or is stopped."
}

test_one_that_can_holds_nothing if {
	_denials("planner", {"status": {"conditions": [{"type": "LiveMigratable", "status": "True"}]}}) == set()
}

test_one_that_may_be_shut_down_holds_nothing if {
	_denials("planner", {"spec": {"evictionStrategy": "LiveMigrateIfPossible"}}) == set()
}

test_one_that_has_stopped_holds_nothing if _denials("planner", {"status": {"phase": "Succeeded"}}) == set()

test_other_nodes_may_go if _denials("planner", {"status": {"nodeName": "worker-2"}}) == set()

test_a_node_with_a_slot_goes_on if _denials("drainer", {}) == set()
