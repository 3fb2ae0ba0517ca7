package noderoll.longhorn_test

import data.fixtures
import data.noderoll.node

_denials(asker, name) := reasons if {
	reasons := node.deny with input as fixtures.worker
		with input.asker as asker
		with input.node.name as name
		with data.cluster as fixtures.worker.cluster
}

test_a_good_replica_of_a_degraded_volume_holds_its_node if {
	some reason in _denials("planner", "worker-1")
	startswith(reason, "Longhorn volume pvc-a is degraded")
}

test_the_node_of_a_failed_replica_may_go if _denials("planner", "worker-2") == set()

test_the_node_of_an_unfinished_replica_may_go if _denials("planner", "worker-3") == set()

test_healthy_and_detached_volumes_hold_nothing if _denials("planner", "worker-4") == set()

test_a_node_with_a_slot_goes_on if _denials("drainer", "worker-1") == set()

test_a_cluster_without_longhorn_holds_nothing if count(node.deny) == 0 with input as fixtures.worker
