package noderoll.rack_test

import data.fixtures
import data.noderoll.builtin.decision
import data.noderoll.node

test_a_node_waits_for_its_neighbour if {
	node.deny == {"worker-1 is down in rack a. This node starts when it is back."} with input as fixtures.worker
}

test_a_broken_neighbour_counts_too if {
	count(node.deny) == 1 with input as fixtures.worker
		with input.fleet.inFlight as []
		with input.fleet.unavailable as [{"name": "worker-9", "labels": {"rack": "a"}}]
}

test_no_rule_holds_a_node_of_another_rack if {
	count(decision.node.deny) == 0 with input as fixtures.worker with input.node.labels.rack as "b"
}
