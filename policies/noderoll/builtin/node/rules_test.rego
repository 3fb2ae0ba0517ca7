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

test_a_node_that_kured_has_marked_is_held[key] if {
	some key in {"weave.works/kured-reboot-in-progress", "kured.dev/kured-reboot-in-progress"}
	some finding in node.deny with input as {"node": {"name": "worker-1", "annotations": {key: ""}}}
	finding.rule == "kured"
	contains(finding.message, key)
}

test_a_past_reboot_by_kured_holds_nothing if {
	annotations := {"weave.works/kured-most-recent-reboot-needed": "2026-03-02T10:00:00Z"}
	count(node.deny) == 0 with input as {"node": {"name": "worker-1", "annotations": annotations}}
}

test_room[name] if {
	some name, [room, want] in {
		"all fit": [{"nodesInFlight": 2, "unplacedPod": "", "displacedPod": ""}, set()],
		"its own pod": [{"nodesInFlight": 1, "unplacedPod": "shop/web-1", "displacedPod": ""}, {"room"}],
		"another's pod": [{"nodesInFlight": 1, "unplacedPod": "", "displacedPod": "shop/web-1"}, {"room"}],
		"alone": [{"nodesInFlight": 0, "unplacedPod": "shop/web-1", "displacedPod": "shop/web-2"}, set()],
	}
	findings := node.deny with input as {"room": room}
	{finding.rule | some finding in findings} == want
}
