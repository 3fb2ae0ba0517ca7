# METADATA
# description: A node with a ready OSD or monitor waits while Ceph is in error, or has daemons down or data degraded.
package noderoll.node

# Only the planner is denied: once a node has its slot, the trouble may be of its own drain's making.
deny contains reason if {
	input.asker == "planner"

	some pod in input.pods
	pod.ready
	pod.labels.app in {"rook-ceph-osd", "rook-ceph-mon"}

	some ceph in data.cluster["ceph.rook.io"].CephCluster
	ceph.metadata.namespace == pod.namespace
	some trouble in _ceph_trouble(ceph)
	reason := sprintf("Ceph in %s reports %s. This node starts when that clears.", [pod.namespace, trouble])
}

# HEALTH_WARN alone is not enough: an old crash report or a noout flag can outlast a drain by hours.
_ceph_trouble(ceph) := checks | overall if {
	checks := {check |
		some check in ["MON_DOWN", "OSD_DOWN", "PG_AVAILABILITY", "PG_DEGRADED"]
		ceph.status.ceph.details[check]
	}
	overall := {object.get(ceph, ["status", "ceph", "health"], "no health")} - {"HEALTH_OK", "HEALTH_WARN"}
}
