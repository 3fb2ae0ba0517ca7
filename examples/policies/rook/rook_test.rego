package noderoll.rook_test

import data.noderoll.node

_osd := {"namespace": "rook-ceph", "ready": true, "labels": {"app": "rook-ceph-osd"}}

_degraded := {"health": "HEALTH_WARN", "details": {"PG_DEGRADED": {"severity": "HEALTH_WARN"}}}

_denials(asker, pod, status) := reasons if {
	ceph := {"metadata": {"namespace": "rook-ceph"}, "status": {"ceph": status}}
	reasons := node.deny with input as {"asker": asker, "pods": [pod]}
		with data.cluster as {"ceph.rook.io": {"CephCluster": [ceph]}}
}

test_a_healthy_cluster_holds_nothing if _denials("planner", _osd, {"health": "HEALTH_OK"}) == set()

test_degraded_data_holds_an_osd if {
	some reason in _denials("planner", _osd, _degraded)
	reason == "Ceph in rook-ceph reports PG_DEGRADED. This node starts when that clears."
}

test_an_error_holds_it_too if count(_denials("planner", _osd, {"health": "HEALTH_ERR"})) == 1

test_no_report_holds_it_too if count(_denials("planner", _osd, {})) == 1

test_a_flag_that_a_drain_left_holds_nothing if {
	_denials("planner", _osd, {"health": "HEALTH_WARN", "details": {"OSD_FLAGS": {"severity": "HEALTH_WARN"}}}) == set()
}

test_the_node_of_the_broken_osd_may_go if _denials("planner", object.union(_osd, {"ready": false}), _degraded) == set()

test_a_node_without_ceph_may_go if {
	_denials("planner", object.union(_osd, {"labels": {"app": "web"}}), _degraded) == set()
}

test_a_node_with_a_slot_goes_on if _denials("drainer", _osd, _degraded) == set()
