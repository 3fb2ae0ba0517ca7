# METADATA
# description: A node with a ready Elasticsearch pod waits until that cluster is green.
package noderoll.node

# Only the planner is denied: once a node has its slot, the trouble may be of its own drain's making.
deny contains reason if {
	input.asker == "planner"

	some pod in input.pods
	pod.ready
	name := pod.labels["elasticsearch.k8s.elastic.co/cluster-name"]
	reason := sprintf("Elasticsearch %s/%s is %s. This node starts when it is green.", [
		pod.namespace, name,
		_elasticsearch_ailing[[pod.namespace, name]],
	])
}

_elasticsearch_ailing := {[search.metadata.namespace, search.metadata.name]: health |
	some search in data.cluster["elasticsearch.k8s.elastic.co"].Elasticsearch
	health := object.get(search, ["status", "health"], "unknown")
	health != "green"

	# A cluster of one has nowhere to put a replica, so it may stay yellow for good.
	sum([group.count | some group in search.spec.nodeSets]) > 1
}
