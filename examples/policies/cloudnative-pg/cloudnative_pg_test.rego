package noderoll.cloudnative_pg_test

import data.noderoll.node

_instance := {"namespace": "shop", "ready": true, "labels": {"cnpg.io/cluster": "db"}}

_denials(asker, pod, status) := reasons if {
	database := {"metadata": {"namespace": "shop", "name": "db"}, "spec": {"instances": 3}, "status": status}
	reasons := node.deny with input as {"asker": asker, "pods": [pod]}
		with data.cluster as {"postgresql.cnpg.io": {"Cluster": [database]}}
}

test_a_whole_database_holds_nothing if {
	_denials("planner", _instance, {"readyInstances": 3, "currentPrimary": "db-1", "targetPrimary": "db-1"}) == set()
}

test_a_missing_instance_holds_the_others if {
	some reason in _denials("planner", _instance, {"readyInstances": 2})
	reason == "PostgreSQL shop/db has 2 of 3 instances ready. This node starts when all are."
}

test_no_count_is_none_ready if count(_denials("planner", _instance, {})) == 1

test_a_switchover_holds_them_too if {
	count(_denials("planner", _instance, {"readyInstances": 3, "currentPrimary": "db-1", "targetPrimary": "db-2"})) == 1
}

test_the_node_of_the_broken_instance_may_go if {
	_denials("planner", object.union(_instance, {"ready": false}), {"readyInstances": 2}) == set()
}

test_a_namesake_elsewhere_is_not_held if {
	_denials("planner", object.union(_instance, {"namespace": "blog"}), {"readyInstances": 2}) == set()
}

test_a_node_with_a_slot_goes_on if _denials("drainer", _instance, {"readyInstances": 2}) == set()
