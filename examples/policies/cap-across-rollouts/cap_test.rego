package noderoll.cap_test

import data.noderoll.node

test_the_third_node_starts if {
	count(node.deny) == 0 with input.fleet.inFlight as [{"rollout": "web"}, {"rollout": "gpu"}]
}

test_the_fourth_node_waits if {
	count(node.deny) == 1 with input.fleet.inFlight as [{"rollout": "web"}, {"rollout": "gpu"}, {"rollout": "gpu"}]
}
