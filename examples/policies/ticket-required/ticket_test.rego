package noderoll.ticket_test

import data.noderoll.node

test_a_request_with_a_ticket_goes_ahead if {
	count(node.deny) == 0 with input.rollout.annotations as _request("Kernel fix, see CHG-1234.")
}

test_a_request_without_a_ticket_waits if {
	count(node.deny) == 1 with input.rollout.annotations as _request("Kernel fix.")
}

test_a_request_without_a_reason_waits if {
	count(node.deny) == 1 with input.rollout.annotations as {"noderoll.io/command-source": "scanner"}
}

test_a_scheduled_rollout_needs_none if {
	count(node.deny) == 0 with input.rollout.annotations as {"noderoll.io/requested-by": "schedule"}
}

_request(reason) := {"noderoll.io/command-source": "scanner", "noderoll.io/reason": reason}
