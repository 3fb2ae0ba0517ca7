package noderoll.builtin.node_test

import data.noderoll.builtin.node

test_ready_node_starts if {
	count(node.deny) == 0 with input as {"node": {"name": "worker-1", "ready": true}}
}

test_unready_node_is_held if {
	some finding in node.deny with input as {"node": {"name": "worker-1", "ready": false}}
	finding.rule == "not-ready"
	contains(finding.message, "worker-1")
}

test_a_node_on_its_way_out_is_held if {
	some finding in node.deny with input as {"node": {"name": "worker-1", "ready": true, "leaving": true}}
	finding.rule == "leaving"
}
