# METADATA
# description: A node with a ready PostgreSQL instance waits while that database lacks another, or changes its primary.
package noderoll.node

# Only the planner is denied: once a node has its slot, the trouble may be of its own drain's making.
deny contains reason if {
	input.asker == "planner"

	some pod in input.pods
	pod.ready
	some reason in _postgres_trouble[[pod.namespace, pod.labels["cnpg.io/cluster"]]]
}

_postgres_trouble := {[database.metadata.namespace, database.metadata.name]: reasons |
	some database in data.cluster["postgresql.cnpg.io"].Cluster
	reasons := _postgres_shortage(database) | _postgres_switchover(database)
}

_postgres_shortage(database) := {reason |
	# The operator leaves a zero out.
	ready := object.get(database, ["status", "readyInstances"], 0)
	ready < database.spec.instances
	reason := sprintf("PostgreSQL %s/%s has %d of %d instances ready. This node starts when all are.", [
		database.metadata.namespace, database.metadata.name,
		ready, database.spec.instances,
	])
}

_postgres_switchover(database) := {reason |
	database.status.currentPrimary != database.status.targetPrimary
	reason := sprintf("PostgreSQL %s/%s is changing its primary. This node starts when that is done.", [
		database.metadata.namespace,
		database.metadata.name,
	])
}
