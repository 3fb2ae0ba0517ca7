# METADATA
# description: Built-in reasons for a node not to start.
package noderoll.builtin.node

deny contains {"rule": "not-ready", "message": message} if {
	input.node.ready == false
	message := sprintf(
		"Node %s is not Ready, so its upgrade could not be confirmed. It starts when it is Ready again.",
		[input.node.name],
	)
}

deny contains {"rule": "leaving", "message": message} if {
	input.node.leaving == true
	message := sprintf(
		"Node %s is being removed. It is skipped once it is gone, or starts if that is called off.",
		[input.node.name],
	)
}

# METADATA
# scope: rule
# description: kured sets its annotation before it has its lock, and may reboot the node at any moment from then on.
deny contains {"rule": "kured", "message": message} if {
	some key in {"weave.works/kured-reboot-in-progress", "kured.dev/kured-reboot-in-progress"}
	input.node.annotations[key]
	message := concat(" ", [
		sprintf("Node %s is about to be rebooted by kured, and starts when kured has finished.", [input.node.name]),
		sprintf("If kured no longer runs, use `kubectl annotate node %s %s-`.", [input.node.name, key]),
	])
}

deny contains {"rule": "room", "message": message} if {
	input.room.nodesInFlight > 0
	input.room.unplacedPod != ""
	message := concat(" ", [
		sprintf("Pod %s would not fit on the nodes that stay.", [input.room.unplacedPod]),
		"The node starts when there is room, or no other node is in flight.",
	])
}

# METADATA
# scope: rule
# description: The pod is not named, since it changes with each node in flight, and each change would cost a write.
deny contains {"rule": "room", "message": message} if {
	input.room.nodesInFlight > 0
	input.room.displacedPod != ""
	message := concat(" ", [
		"Pods that are Pending or have yet to leave other nodes need this node's room.",
		"It starts when they fit elsewhere, or no other node is in flight.",
	])
}
