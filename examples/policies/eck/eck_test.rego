package noderoll.eck_test

import data.noderoll.node

_pod := {"namespace": "logs", "ready": true, "labels": {"elasticsearch.k8s.elastic.co/cluster-name": "main"}}

_denials(asker, pod, size, status) := reasons if {
	search := {
		"metadata": {"namespace": "logs", "name": "main"},
		"spec": {"nodeSets": [{"count": size}]},
		"status": status,
	}
	reasons := node.deny with input as {"asker": asker, "pods": [pod]}
		with data.cluster as {"elasticsearch.k8s.elastic.co": {"Elasticsearch": [search]}}
}

test_green_holds_nothing if _denials("planner", _pod, 3, {"health": "green"}) == set()

test_yellow_holds_the_nodes_of_its_pods if {
	some reason in _denials("planner", _pod, 3, {"health": "yellow"})
	reason == "Elasticsearch logs/main is yellow. This node starts when it is green."
}

test_no_report_holds_them_too if count(_denials("planner", _pod, 3, {})) == 1

test_a_cluster_of_one_holds_nothing if _denials("planner", _pod, 1, {"health": "yellow"}) == set()

test_the_node_of_the_broken_pod_may_go if {
	_denials("planner", object.union(_pod, {"ready": false}), 3, {"health": "yellow"}) == set()
}

test_a_node_with_a_slot_goes_on if _denials("drainer", _pod, 3, {"health": "yellow"}) == set()
