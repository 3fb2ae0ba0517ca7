package noderoll.freeze_test

import data.noderoll.node

test_the_first_second_is_frozen if {
	some reason in node.deny with input.now as "2030-12-20T00:00:00Z"
	reason == "The year-end freeze is on. This node starts after 2031-01-06T00:00:00Z."
}

test_nodes_start_at_the_end if {
	count(node.deny) == 0 with input.now as "2031-01-06T00:00:00Z"
}

test_the_time_zone_counts if {
	count(node.deny) == 0 with input.now as "2030-11-25T04:59:59Z"
	count(node.deny) == 1 with input.now as "2030-11-25T05:00:00Z"
}

test_an_emergency_goes_ahead if {
	count(node.deny) == 0 with input.now as "2030-12-24T12:00:00Z"
		with input.rollout.labels as {"example.com/emergency": "true"}
}
