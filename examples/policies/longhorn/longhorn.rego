# METADATA
# description: A node waits while it holds a good replica of a degraded Longhorn volume.
package noderoll.node

# Only the planner is denied: once a node has its slot, the trouble may be of its own drain's making.
deny contains reason if {
	input.asker == "planner"

	some [host, volume] in _longhorn_needed
	host == input.node.name
	reason := sprintf("Longhorn volume %s is degraded, and has a good replica here. %s", [
		volume,
		"This node starts when the volume is rebuilt, or asks for no more replicas than it can have.",
	])
}

_longhorn_degraded := {volume.metadata.name |
	some volume in data.cluster["longhorn.io"].Volume
	volume.status.robustness == "degraded"
}

_longhorn_needed := {[replica.spec.nodeID, replica.spec.volumeName] |
	some replica in data.cluster["longhorn.io"].Replica
	replica.spec.volumeName in _longhorn_degraded
	replica.spec.healthyAt != ""
	object.get(replica.spec, "failedAt", "") == ""
}
